headgate_module(http USES io PACKAGES libnghttp2)
