headgate_module(base)
