# Beside each Mesos master. Relative paths start from this file's directory.
listen: 127.0.0.1:19750

mesos:
  # Every master: schedwatch finds the leader among them, and follows no redirect.
  urls:
    - http://master-1.example.com:5050
    - http://master-2.example.com:5050
    - http://master-3.example.com:5050
  # glog's symlink, which moves on rotation.
  log: /var/log/mesos/mesos-master.INFO

  # If the masters ask for credentials. This principal must be allowed to view every framework.
  http:
    username: schedwatch
    password_file: /run/credentials/schedwatch.service/mesos-password

  # Frameworks that decline offers when all is well. This replaces the built-in list.
  services: ["marathon*", "chronos*", "our-scheduler"]

  # A master is never told what a framework wants. Saying so turns a likely finding into a proven one.
  needs:
    - framework: "nightly-etl*"
      cpu: 4
      memory: 18GB
      # It wants work for as long as it runs fewer tasks than this.
      tasks: 2
