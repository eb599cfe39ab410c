headgate_module(auth USES base PACKAGES libcrypto jansson)
