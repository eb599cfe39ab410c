headgate_module(limit USES base)
