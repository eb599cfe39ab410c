headgate_module(policy USES base limit auth PACKAGES yaml-0.1)
