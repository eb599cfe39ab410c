headgate_module(pipeline USES policy auth limit base)
