# Beside each ResourceManager. Relative paths start from this file's directory.
listen: 127.0.0.1:19750

yarn:
  # Both of an HA pair. Behind Knox, give the path too: https://knox.example.com:8443/gateway/default/resourcemanager
  urls:
    - https://rm-1.example.com:8090
    - https://rm-2.example.com:8090
  # Only the log shows containers that are handed back unused.
  log: /var/log/hadoop-yarn/resourcemanager.log

  # For simple authentication. This user must be allowed to view every application.
  user: yarn
  http:
    ca_file: cluster-ca.pem
    timeout: 20s
    # In place of `user`, with a build that has the `kerberos` feature and KRB5_CLIENT_KTNAME set to a keytab:
    # kerberos: true
