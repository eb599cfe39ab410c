headgate_module(upstream USES http)
