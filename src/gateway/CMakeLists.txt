headgate_module(gateway USES runtime PACKAGES zlib)
