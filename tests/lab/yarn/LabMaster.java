import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * An application master that keeps a number of workers running and replaces any that end.
 *
 * <p>It is steered through its control directory. A worker lives while the file named after its
 * container exists in {@code workers/}, and the master lives while that directory does. Its own
 * counts are in {@code counts.json}.
 *
 * <p>With {@code lab.leak} it has the bug of Spark before 1.3: a granted request is never removed,
 * so each new request sends all the earlier ones again.
 *
 * <p>With {@code lab.race} it asks for one spare with each replacement, and withdraws that request
 * only after the ResourceManager has granted it.
 */
public final class LabMaster {
  private static final long HEARTBEAT_MILLIS = 200;
  private static final long TIME_FOR_TWO_GRANTS_MILLIS = 2000;

  private final Path control = Path.of(System.getProperty("lab.control"));
  private final Path workerFiles = control.resolve("workers");
  private final int wanted = Integer.getInteger("lab.workers");
  private final boolean leaksRequests = Boolean.getBoolean("lab.leak");
  private final boolean withdrawsLate = Boolean.getBoolean("lab.race");
  private final ContainerRequest request =
      new ContainerRequest(
          Resource.newInstance(Integer.getInteger("lab.memory"), Integer.getInteger("lab.vcores")),
          null,
          null,
          Priority.newInstance(1),
          true,
          System.getProperty("lab.label"));

  private final AMRMClient<ContainerRequest> resourceManager = AMRMClient.createAMRMClient();
  private final NMClient nodeManagers = NMClient.createNMClient();
  private final Set<ContainerId> running = new HashSet<>();
  private int requested;
  private int granted;
  private int launched;
  private int releasedUnused;

  private LabMaster() {}

  public static void main(String[] arguments) throws Exception {
    new LabMaster().run();
    System.exit(0);
  }

  private void run() throws IOException, InterruptedException, YarnException {
    YarnConfiguration configuration = new YarnConfiguration();
    resourceManager.init(configuration);
    resourceManager.start();
    nodeManagers.init(configuration);
    nodeManagers.start();
    resourceManager.registerApplicationMaster("localhost", -1, "");
    while (Files.exists(workerFiles)) {
      heartbeat();
      writeCounts();
      Thread.sleep(HEARTBEAT_MILLIS);
    }
  }

  private void heartbeat() throws IOException, InterruptedException, YarnException {
    int missing = wanted - running.size() - outstanding();
    boolean asksForSpare = withdrawsLate && missing > 0 && launched > 0;
    for (int i = 0; i < missing; i++) {
      resourceManager.addContainerRequest(request);
      requested++;
    }
    if (asksForSpare) {
      resourceManager.addContainerRequest(request);
    }
    if (withdrawsLate && missing > 0) {
      // Every grant arrives in one reply, so that chance adds no race of its own.
      allocate();
      Thread.sleep(TIME_FOR_TWO_GRANTS_MILLIS);
    }
    allocate();
    if (asksForSpare) {
      resourceManager.removeContainerRequest(request);
    }
  }

  private void allocate() throws IOException, YarnException {
    AllocateResponse response = resourceManager.allocate(0.1f);
    for (Container container : response.getAllocatedContainers()) {
      granted++;
      if (outstanding() > 0) {
        launch(container);
      } else {
        resourceManager.releaseAssignedContainer(container.getId());
        releasedUnused++;
      }
    }
    for (ContainerStatus status : response.getCompletedContainersStatuses()) {
      running.remove(status.getContainerId());
    }
  }

  private int outstanding() {
    return requested - launched;
  }

  private void launch(Container container) throws IOException, YarnException {
    if (!leaksRequests) {
      resourceManager.removeContainerRequest(request);
    }
    Path lifeline = Files.createFile(workerFiles.resolve(container.getId().toString()));
    String script = "while [ -e " + lifeline + " ]; do sleep 0.3; done; exit 1";
    nodeManagers.startContainer(
        container,
        ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(script), null, null, null));
    running.add(container.getId());
    launched++;
  }

  private void writeCounts() throws IOException {
    String counts =
        String.format(
            "{\"requested\": %d, \"granted\": %d, \"launched\": %d, \"released_unused\": %d,"
                + " \"running\": %d, \"outstanding\": %d}%n",
            requested, granted, launched, releasedUnused, running.size(), outstanding());
    Path draft = Files.writeString(control.resolve("counts.draft"), counts);
    Files.move(draft, control.resolve("counts.json"), StandardCopyOption.ATOMIC_MOVE);
  }
}
