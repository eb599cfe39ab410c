headgate_module(admin USES runtime)
