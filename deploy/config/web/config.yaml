# TLS and passwords for schedwatch's own port, in the format of Prometheus's exporter-toolkit.
tls_server_config:
  cert_file: server.crt
  key_file: server.key
  min_version: TLS12
  # To require client certificates:
  # client_auth_type: RequireAndVerifyClientCert
  # client_ca_file: clients-ca.crt

# Names and bcrypt hashes. Make a hash with: htpasswd -nBC 10 prometheus
# basic_auth_users:
#   prometheus: HASH
