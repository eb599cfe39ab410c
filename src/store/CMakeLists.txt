headgate_module(store USES limit io resp)
