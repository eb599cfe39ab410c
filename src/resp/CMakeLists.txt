headgate_module(resp USES io)
