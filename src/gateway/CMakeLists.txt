headgate_module(gateway USES runtime)
