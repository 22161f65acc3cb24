//! A few lines out of a longer story, which must be neither missed nor made to say more than they do.

use super::paste;

const PLACED: &str = "not_resources waiting likely";
const UNKNOWN: &str = "unknown stalled likely";
const MANIFEST: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: train\nspec:\n  schedulerName: volcano\n  containers:\n  \
                        - name: main\n    resources:\n      requests:\n        cpu: 3\n";
const AT_MAXIMUM: &str =
    "I0304 10:15:00.000001 1 orchestrator.go:397] Skipping node group large - max size reached\n";
const UNSUITED: &str = "I0304 10:15:00.000002 1 orchestrator.go:542] Pod etl/load-0 can't be scheduled on small, predicate \
                        checking error: Insufficient memory; predicateName=NodeResourcesFit\n";
const KILLED: &str = "25/03/04 10:15:00 ERROR YarnScheduler: Lost executor 2 on worker-1: Container killed by YARN for \
                      exceeding memory limits. 5.6 GB of 5.5 GB physical memory used.\n";
const SUBMITTED: &str = "25/03/04 10:15:00 INFO mapreduce.Job: Running job: job_1741000000000_0007\n";
const ACCEPTED: &str =
    "25/03/04 10:15:00 INFO Client: Application report for application_1_7 (state: ACCEPTED)\n";
const ACTIVATED: &str =
    "diagnostics: Application is Activated, waiting for resources to be assigned for AM.\n";
const REJECTED: &str = "  Warning  UnexpectedAdmissionError  73s  kubelet  Allocate failed due to rpc error: code = Unavailable\n";
const NOT_REGISTERED: &str = "  Warning  FailedMount  9s (x8 over 73s)  kubelet  MountVolume.SetUp failed for volume \"token\" : object \
                              \"etl\"/\"kube-root-ca.crt\" not registered\n";
const NO_WORKER_FITS: &str = "25/03/04 10:15:00 WARN Master: App app-20250304101500-0001 requires more resource than any of \
                              Workers could have.\n";
const STARVED: &str =
    "25/03/04 10:15:30 WARN TaskSchedulerImpl: Initial job has not accepted any resources\n";

const PENDING: &str = "db-0   0/1   Pending   0   31m\n";
const NODES: &str = "NAME   STATUS   ROLES   AGE   VERSION\n";
const NOT_READY: &str = "worker-1   NotReady   <none>   52m   v1.31.4\n";
const EVICTED_SCHEDULER: &str = "kube-scheduler-main-1   0/1   Evicted   0   25m\n";

/// The input, its one finding, and what that must say.
#[rustfmt::skip]
const FINDINGS: &[(&[&str], &str, &str)] = &[
    (&["$ kubectl get node worker-1\n", NODES, NOT_READY, PENDING], UNKNOWN, "does not show why"),
    (&["When I ran kubectl get nodes it said:\n", NODES, NOT_READY, PENDING], "no_usable_nodes stalled likely", "network plugin"),
    (&[NODES, NOT_READY, "worker-2   Ready   <none>   52m   v1.31.4\n", PENDING], UNKNOWN, "does not show why"),
    (&[NOT_READY, PENDING], UNKNOWN, "does not show why"),
    (&[PENDING, EVICTED_SCHEDULER], "no_scheduler stalled likely", "kube-scheduler-main-1 is not running"),
    (&[PENDING, EVICTED_SCHEDULER, "kube-scheduler-main-2   1/1   Running   0   25m\n"], UNKNOWN, "does not show why"),
    (&[PENDING, "data-db-0   Pending                              31m\n"], "volume stalled likely", "data-db-0, which is named after it"),
    (&[PENDING, "data-db-0   Pending                  gp3         31m\n"], UNKNOWN, "does not show why"),
    (&[PENDING, "data-webdb-0   Pending                           31m\n"], UNKNOWN, "does not show why"),
    (&["\"", PENDING, "\"\n"], UNKNOWN, "db-0"),
    (&["Name: load-0\nNamespace: etl\nNode: worker-1/192.0.2.7\nStatus: Pending\nContainers:\n"], "not_resources waiting proven", "It has a node"),
    (&["0/2 nodes are available: 2 Too many pods."], "insufficient_resources stalled proven", "maxPods"),
    (&["Cannot schedule pods: Insufficient nvidia.com/gpu."], "insufficient_resources stalled likely", "Insufficient nvidia.com/gpu."),
    (&["Cannot schedule pods: Insufficient cpu.\nCannot schedule pods: node(s) didn't match node selector.\n"], "insufficient_resources stalled likely", "some or all nodes: node(s) didn't match node selector."),
    (&["0/6 nodes are available: 2 Insufficient cpu, 6 node(s) didn't match node selector.\n\nCannot schedule pods: Insufficient cpu.\n"], "placement stalled proven", "6 of 6 nodes"),
    (&[NODES, NOT_READY, "<redacted>   Ready   <none>   52m\n", PENDING], UNKNOWN, "does not show why"),
    (&[NODES, NOT_READY, "...\n", PENDING], UNKNOWN, "does not show why"),
    (&["$ kubectl get nodes -l gpu=true\n", NODES, NOT_READY, PENDING], UNKNOWN, "does not show why"),
    (&[PENDING, EVICTED_SCHEDULER, "web-1   1/1   Running   0   2m\n"], UNKNOWN, "does not show why"),
    (&[PENDING, "kube-scheduler-simulator-7d9f8c6b5-x7k2p   0/1   Evicted   0   3d\n"], UNKNOWN, "does not show why"),
    (&[PENDING, "test   data-db-0   Pending                       31m\n"], UNKNOWN, "does not show why"),
    (&[PENDING, "data-db-0   Bound   pv-1   31m\ndata-shop-db-0   Pending                   31m\n"], UNKNOWN, "does not show why"),
    (&[PENDING, "data-db-0   Pending                   31m\ndata-db-0   Bound   pv-1   32m\n"], UNKNOWN, "does not show why"),
    (&["Name: load-0\nNamespace: etl\nNode: &lt;none&gt;\nStatus: Pending\nConditions:\n  PodScheduled   False\n"], UNKNOWN, "does not show why"),
    (&["3/3 tasks in gang unschedulable: pod group is not ready, 3 Pending, 3 minAvailable; Pending: 1 Schedulable, 2 Undetermined"], "insufficient_resources stalled likely", "cannot all be placed"),
    (&["pod didn't trigger scale-up: 6 Insufficient nvidia.com/gpu"], "insufficient_resources stalled likely", "declare nvidia.com/gpu"),
    (&["2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Undetermined"], UNKNOWN, "has not tried its pods"),
    (&["2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 1 Undetermined, 1 Unschedulable"], "insufficient_resources stalled likely", "cannot all be placed"),
    (&["Cannot find range with host port 31110 for app <redacted>"], "resource_absent stalled likely", "host port 31110"),
    (&["0/6 nodes are available: 2 Insufficient cpu, 6 node(s) didn't match node selector."], "placement stalled proven", "6 of 6 nodes"),
    (&["0/6 nodes are available: 2 Insufficient cpu, 4 node(s) didn't match node selector."], "insufficient_resources stalled proven", "2 of 6 nodes"),
    (&["0/6 nodes are available: 2 node(s) had untolerated taint(s), 4 Insufficient nvidia.com/gpu."], "insufficient_resources stalled proven", "may have none at all"),
    (&["0/3 nodes are available: 3 LicenceExhausted."], UNKNOWN, "refused by 3 of 3 nodes: LicenceExhausted"),
    (&["0/3 nodes are available: pre-filter pod train-0 cannot find enough sibling pods, current pods number: 3, minMember of group: 4."], "gang_deadlock stalled likely", "minMember of group: 4"),
    (&[r#"Could not schedule pod, incompatible with provisioner "gpu", did not tolerate gpu=true:NoSchedule; incompatible with provisioner "general", no instance type satisfied resources {"cpu":"70"}"#], "autoscaler_blocked stalled likely", "cpu=70"),
    (&["Node scale up in zones europe-west4-b associated with this pod failed: GCE quota exceeded."], "autoscaler_blocked stalled likely", "Raise the project's quota"),
    (&[UNSUITED], "request_too_large stalled likely", "large enough"),
    (&[AT_MAXIMUM, UNSUITED], "autoscaler_blocked stalled likely", "large enough for it. One node group cannot grow"),
    (&[AT_MAXIMUM], "autoscaler_blocked stalled likely", "at its maximum"),
    (&[KILLED, STARVED], UNKNOWN, "no task has started"),
    (&["25/03/04 10:15:00 INFO Client: Application report for application_1_7 (state: RUNNING)\n", "25/03/04 10:15:01 INFO Client: Application report for application_1_7 (state: ACCEPTED)\n", "25/03/04 11:15:01 INFO Client: Application report for application_1_7 (state: ACCEPTED)\n"], UNKNOWN, "It is ACCEPTED"),
    (&[r#"Service account may have been revoked. pods "load-driver" is forbidden: exceeded quota: team, requested: cpu=2, used: cpu=7, limited: cpu=8"#], "quota stalled proven", "team"),
    (&["insufficient quota for cpu in flavor spot, request > maximum capacity (24 > 16)"], "quota impossible likely", "(24 > 16)"),
    (&[r#"pods is forbidden: User "system:serviceaccount:etl:default" cannot create resource "pods" in API group "" in the namespace "etl""#], "admission_refused stalled proven", "serviceAccountName"),
    (&["Allocate failed due to requested number of devices unavailable for nvidia.com/gpu. Requested: 2, Available: 1, which is unexpected"], "insufficient_resources stalled likely", "asks for 2 nvidia.com/gpu, and 1 was free"),
    (&["Name: data-0\nNamespace: etl\nStorageClass: local\nStatus: Bound\nVolume: pv-1\nEvents:\n  Normal  WaitForFirstConsumer  6m  persistentvolume-controller  waiting for first consumer\n\n", "Now the pod says:\n\nUnable to mount volumes for pod \"load-0_etl\": timeout expired\n"], "not_resources waiting proven", "cannot be attached or mounted"),
    (&[MANIFEST, "\n```\n0/3 nodes are available: 3 Insufficient cpu.\n"], "insufficient_resources stalled likely", "asks for 3 CPU"),
    (&["0/4 nodes are available: 4 Pod is not ready for scheduling."], UNKNOWN, "YuniKorn has not allocated it"),
    (&["0/4 nodes available: insufficient cpu"], "insufficient_resources stalled proven", "insufficient cpu"),
    (&["  Warning  FailedScheduling  5m (x3 over 9m)  site-scheduler  the licence server gave no token\n"], UNKNOWN, "the licence server gave no token"),
    (&["  Warning  FailedScheduling  9m  default-scheduler  0/3 nodes are available: 3 Insufficient cpu.\n", "  Warning  FailedScheduling  5m  default-scheduler  the binding was not confirmed\n"], "insufficient_resources stalled proven", "3 of 3 nodes"),
    (&["web-x7k2p   0/1   OutOfpods   0   3m\n"], "insufficient_resources stalled likely", "as many pods as it may"),
    (&["INFO ipc.Client: Retrying connect to server: 0.0.0.0/0.0.0.0:8032. Already tried 4 time(s)"], PLACED, "yarn.resourcemanager.hostname"),
    (&[REJECTED, NOT_REGISTERED], "insufficient_resources stalled likely", "device plugin"),
    (&[NOT_REGISTERED, REJECTED], "insufficient_resources stalled likely", "device plugin"),
    (&["0/4 nodes are available: 1 node(s) exceed max volume count, 3 node(s) didn't match Pod's node affinity."], "volume stalled proven", "as many volumes attached"),
    (&["0/4 nodes are available: 4 node(s) did not have enough free storage."], "volume stalled proven", "smaller volume"),
    (&["0/4 nodes are available: 4 node(s) had volume node affinity conflict."], "volume stalled proven", "tied to a zone"),
    (&[r#"running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded"#], "volume stalled proven", "provisioner's log"),
    (&[r#"running PreBind plugin "VolumeBinding": Operation cannot be fulfilled on persistentvolumeclaims "data-0": the object has been modified"#], "volume stalled likely", "tries again by itself"),
    (&["0/4 nodes are available: 1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }, 3 node(s) didn't match pod anti-affinity rules."], "placement stalled proven", "1 unhealthy node"),
    (&[r#"running PreBind plugin "VolumeBinding": binding volumes: persistentvolumeclaim "data-0" not found"#], "volume stalled proven", "create or bind them"),
    (&["\"state\": \"idle\",\n\"state\": \"starting\",\n", ACTIVATED], UNKNOWN, "Application is Activated"),
    (&["Task load is in state 'success'\n", ACCEPTED, ACCEPTED], UNKNOWN, "It is ACCEPTED"),
    (&[ACCEPTED, "25/03/04 09:52:00 INFO TaskSetManager: Starting task 0.0 in stage 0.0\n"], UNKNOWN, "It is ACCEPTED"),
    (&[ACCEPTED, "The first job has started running. This one has not.\n"], UNKNOWN, "It is ACCEPTED"),
    (&["25/03/01 08:00:00 WARN Master: App app-20250301080000-0000 requires more resource than any of Workers could have.\n", NO_WORKER_FITS], "insufficient_resources stalled likely", "app-20250304101500-0001"),
    (&["INFO YarnClientImpl: Application submission is not finished, submitted application application_1_7 is still in NEW_SAVING"], PLACED, "state store"),
    (&["Required executor memory (1500+8704 MB) is above the max threshold (8192 MB) of this cluster!"], "request_too_large impossible proven", "overhead is 8704 MB"),
    (&["State 'starting'\n", ACTIVATED], UNKNOWN, "Application is Activated"),
    (&[NO_WORKER_FITS], "insufficient_resources stalled likely", "app-20250304101500-0001"),
    (&[NO_WORKER_FITS, STARVED], "insufficient_resources stalled likely", "No worker has the free room"),
    (&[r#"{"clusterMetrics": {"appsPending": 2, "activeNodes": 0, "unhealthyNodes": 3}}"#], "no_usable_nodes stalled likely", "unhealthy nodes: 3"),
    (&["Application is Activated, waiting for resources to be assigned for AM. Details : AM Partition = <DEFAULT_PARTITION> ; Partition Resource = <memory:200000, vCores:64> ; Queue's Absolute used capacity = 97.0 % ;"], "insufficient_resources stalled likely", "leaves 6000 MB"),
    (&["Application has been killed. Reason: Master removed our application: FAILED"], PLACED, "given up"),
    (&[KILLED], PLACED, "5.6 GB of 5.5 GB"),
    (&[SUBMITTED], UNKNOWN, "yarn application -status application_1741000000000_0007"),
    (&["2025-03-04 10:15:00,000 INFO RMContainerAllocator: Going to preempt 2 due to lack of space for maps"], "insufficient_resources stalled likely", "Its maps wait"),
    (&["Queue's AM resource limit exceeded. AM Resource Request = <memory:4096>; Queue Resource Limit for AM = <memory:3072>"], "am_limit stalled proven", "asks for 4096 MB, and the share is 3072 MB"),
    (&["25/03/04 10:15:00 INFO StandaloneSchedulerBackend: Granted executor ID app-20250304101500-0000/0 on hostPort worker-1:7078\n", STARVED], PLACED, "has been given executors"),
    (&["Alive Workers: 0\nCores in use: 0 Total, 0 Used\n", STARVED], "no_usable_nodes stalled likely", "no live worker"),
    (&["spark-submit --master yarn load.py\n", STARVED], UNKNOWN, r#""system":"yarn""#),
    (&["The log has `mem NOT SATISFIED (2048.0 > 900.0)`"], "insufficient_resources stalled likely", "needs 2048 MB"),
    (&["[2015-07-02 10:15:00,000] WARN App ports are not available in the offer.\n", "[2015-07-02 10:15:00,001] INFO No matching offer for /proxy (need cpus=0.5, mem=64.0, disk=0.0, ports=List(80)) : id {\n"], "resource_absent stalled likely", "/proxy"),
];

/// The input, which has no finding, and what a note must say.
#[rustfmt::skip]
const NOTES: &[(&[&str], &str)] = &[
    (&[MANIFEST], "train is given as a manifest"),
    (&[MANIFEST, "\n```\ntrain   1/1   Running   0   9m\n"], "no pod in the table waits"),
    (&["Successfully assigned etl/load-0 to worker-1\n  Normal   Started   20s   kubelet   Started container main\n"], "no longer waits"),
    (&["sweep-7   Suspended   0/4          18m\n"], "these Jobs are suspended: sweep-7"),
    (&["job-a-3fa1c   research   team   True               18m\njob-b-77e0d   research                             18m\n"], "these Workloads: job-b-77e0d (queue research)."),
    (&["job-a-3fa1c   research   team   True               18m\n"], "quota does not hold them: job-a-3fa1c."),
    (&["Reason: FlavorNotFound\nMessage: Can't admit new workloads: references missing ResourceFlavor(s): spot.\n"], "admits nothing: references missing ResourceFlavor(s): spot."),
    (&["Name: team\nNamespace:\nKind: ClusterQueue\nStatus:\n  Conditions:\n    Message: Can't admit new workloads: is stopped.\nEvents: <none>\n"], "admits nothing: is stopped."),
    (&["40 out of 610 instance types were excluded because they would breach limits\n"; 2], "instance types: 40 of 610. If"),
    (&["Pod load-0 marked as unschedulable can be scheduled on upcoming node template-node-for-a-1-0"], "adding a node for these pods: load-0."),
    (&["Name: worker-1\nRoles: <none>\nTaints: node.kubernetes.io/disk-pressure:NoSchedule\nConditions:\n"], "tainted with node.kubernetes.io/disk-pressure"),
    (&["Name: load-0\nNamespace: etl\nNode: <redacted>\nStatus: Pending\nContainers:\n"], "is cut short"),
    (&["train-5b0c   Inqueue   4          25m\n"], "train-5b0c (Inqueue)"),
    (&[r#"Error from server (Forbidden): pods is forbidden: User "system:serviceaccount:etl:viewer" cannot list resource "pods""#], "Nothing was recognised"),
    (&["Usage:\n 0.0/2.0 GPU\n\nDemands:\n {'GPU': 1.0} * 3, {'CPU': 1.0, 'GPU': 1.0} * 1 (PACK): 1+ pending placement groups\n"], "1 CPU and 4 GPU"),
    (&["Usage:\n 0.0/2.0 GPU\n\nDemands:\n {'GPU': 1.0} * 3 (PACK): 1+ pending placement groups\n"], "has 2 GPU, with 0 in use. Ask for less"),
    (&["No available node types can fulfill resource request {'node:192.0.2.7': 0.001, 'GPU': 1.0}."], "is tied to node:192.0.2.7"),
    (&["The actor or task with ID ff01 cannot be scheduled right now. It requires {CPU: 1.000000} for placement, but this node only has remaining {6.000000/8.000000 CPU}"], "size is not the cause"),
    (&["The actor or task with ID ff01 cannot be scheduled right now. It requires {CPU: 7.000000} for placement, but this node only has remaining {6.000000/8.000000 CPU}"], "Free what its actors hold"),
    (&["INFO  : Tez session hasn't been created yet. Opening session"], "yarn application -list"),
    (&[r#"{"clusterMetrics": {"appsPending": 2, "activeNodes": 3, "availableMB": 512}}"#], "MB free: 512"),
    (&["INFO StandaloneAppClient$ClientEndpoint: Executor updated: app-20250301101500-0002/5 is now EXITED (Command exited with code 1)"], "An executor was placed and then failed"),
    (&["Current slot pool status: Registered TMs: 0, registered slots: 0 free slots: 0"], "no TaskManager has registered"),
];

#[test]
fn each_excerpt_gives_its_cause() {
    for (parts, verdict, text) in FINDINGS {
        let answer = paste(parts.concat());
        assert_eq!(answer.says("/findings", text).verdicts(), [*verdict], "{parts:?}");
    }
}

#[test]
fn an_excerpt_that_shows_no_cause_says_what_it_does_show() {
    for (parts, text) in NOTES {
        let answer = paste(parts.concat());
        assert!(
            answer.says("/notes", text).says("/verdict", "cannot_tell").findings().is_empty(),
            "{parts:?}"
        );
    }
}

#[test]
fn a_job_that_has_moved_on_gives_no_finding() {
    for parts in [
        [AT_MAXIMUM, "I0304 10:15:00.000003 1 executor.go:147] Scale-up: setting group spare size to 3\n"],
        [AT_MAXIMUM, "I0304 10:15:10.000003 1 static_autoscaler.go:520] No unschedulable pods\n"],
        [AT_MAXIMUM, "I0304 12:15:00.000003 1 static_autoscaler.go:290] Starting main loop\n"],
        [
            "  Normal  Nominated  4m  karpenter  Pod should schedule on: nodeclaim/general-x7k2p\n",
            "  Normal  Started  9s  kubelet  Started container main\n",
        ],
        [
            "  Warning  FailedScheduling  5m  site-scheduler  the licence server gave no token\n",
            "  Normal  Scheduled  4m  site-scheduler  Successfully assigned etl/load-0 to worker-1\n",
        ],
        [
            "INFO ipc.Client: Retrying connect to server: rm1/192.0.2.1:8032. Already tried 0 time(s)\n",
            "INFO ConfiguredRMFailoverProxyProvider: Failing over to rm2\n",
        ],
        [KILLED, "25/03/04 10:15:09 INFO ApplicationMaster: Final app status: SUCCEEDED, exitCode: 0\n"],
        ["Application-Id : application_1741000000000_0007\nState : FINISHED\n", SUBMITTED],
        [KILLED, "25/03/04 10:15:09 INFO TaskSetManager: Starting task 3.1 in stage 1.0\n"],
        ["State 'success'\n", ACTIVATED],
        ["\"state\": \"idle\",\n", ACTIVATED],
        [
            ACCEPTED,
            "25/03/04 10:15:04 INFO YarnSchedulerEndpoint: ApplicationMaster registered as NettyRpcEndpointRef\n",
        ],
        [ACCEPTED, "25/03/04 10:15:09 INFO TaskSetManager: Starting task 0.0 in stage 0.0\n"],
        [NO_WORKER_FITS, "25/03/04 10:15:09 INFO Master: Removing app app-20250304101500-0001\n"],
        [
            NO_WORKER_FITS,
            "25/03/04 10:15:09 INFO Master: Removing executor app-20250304101500-0001/3 because it is KILLED\n",
        ],
        [NO_WORKER_FITS, "25/03/04 10:15:09 INFO TaskSetManager: Starting task 0.0 in stage 0.0\n"],
        [SUBMITTED, "25/03/04 10:15:09 INFO mapreduce.Job:  map 0% reduce 0%\n"],
    ] {
        assert!(paste(parts.concat()).findings().is_empty(), "{parts:?}");
    }
}

#[test]
fn a_command_below_a_message_is_not_quoted_with_it() {
    for command in ["% k get po load-0", "$ kubectl get pod load-0"] {
        let answer = paste(format!("{REJECTED}\n{command}\n"));
        let quote = &answer.0["findings"][0]["evidence"][0]["text"];
        assert_eq!(quote, "Allocate failed due to rpc error: code = Unavailable");
    }
}

#[test]
fn a_client_s_log_from_another_time_zone_shows_its_own_wait() {
    let report = |time| {
        format!("25/03/04 {time} INFO Client: Application report for application_1_7 (state: ACCEPTED)\n")
    };
    // 10:15:00 UTC, in a log that is eight hours ahead.
    let start = "25/03/04 18:15:00 INFO Client: \n\t queue: default\n\t start time: 1741083300000\n";
    let answer = paste([&report("18:15:00"), start, &report("18:20:00")].concat());
    assert_eq!(answer.0["findings"][0]["since"], "2025-03-04T18:15:00Z", "{:#}", answer.0);
}
