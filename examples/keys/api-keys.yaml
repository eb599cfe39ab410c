# The API keys of the examples. This adds one, and a running gateway picks it up:
#
#   headgate api-key acme-1 --tenant acme >> examples/keys/api-keys.yaml
