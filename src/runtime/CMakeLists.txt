headgate_module(runtime USES pipeline store upstream observe)
