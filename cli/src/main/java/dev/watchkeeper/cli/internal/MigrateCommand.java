package dev.watchkeeper.cli.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "migrate",
        description =
                "Store every object of a custom resource in its storage version, so that older versions can be removed.")
final class MigrateCommand implements Callable<Integer> {
    /** Each API server learns of a new storage version by its own watch, and until then writes the old one. */
    private static final Duration FOR_EVERY_SERVER = Duration.ofSeconds(5);

    @Mixin
    ClusterOptions options;

    @Parameters(paramLabel = "RESOURCE", description = "As in kubectl, such as widgets.example.com.")
    String resource;

    @Override
    public Integer call() throws InterruptedException {
        if (options.namespace != null) {
            throw new UsageException("a migration covers every namespace, so it takes no --namespace");
        }
        try (Manager manager = Manager.builder().cluster(options.cluster()).build()) {
            Client client = manager.client();
            Kind<?> named = client.resolve(resource);
            var key = new Key("", named.plural() + "." + named.group());
            CustomResourceDefinition crd = client.fetch(CustomResourceDefinition.class, key)
                    .orElseThrow(() -> new IllegalArgumentException(resource + " is not a custom resource"));
            var versions = crd.getSpec().getVersions();
            var storage = versions.stream()
                    .filter(version -> version.getStorage())
                    .findFirst()
                    .orElseThrow();
            if (crd.getStatus().getStoredVersions().equals(List.of(storage.getName()))) {
                System.err.println("Every object of " + key + " is stored as " + storage.getName() + " already.");
                return 0;
            }
            Thread.sleep(FOR_EVERY_SERVER.toMillis());
            int count = rewrite(
                    manager,
                    storage.getServed()
                            ? Kind.of(named.group() + "/" + storage.getName(), named.name(), named.plural())
                            : named);
            // The version that was read is a precondition, so a CRD that has changed since keeps its record.
            crd.getStatus().setStoredVersions(List.of(storage.getName()));
            client.updateStatus(crd);
            System.err.println("Stored " + count + " objects of " + key + " as " + storage.getName()
                    + ". The CRD's other versions can now be removed.");
            return 0;
        }
    }

    /** The server stores an object anew when its stored form would differ, even if the patch changes nothing. */
    private static int rewrite(Manager manager, Kind<?> kind) {
        List<String> refused = new ArrayList<>();
        List<? extends HasMetadata> objects = manager.client().fetchAll(kind, "", Selector.everything());
        for (HasMetadata object : objects) {
            try {
                manager.client().patch(object, Map.of());
            } catch (ApiException e) {
                // One that has gone, or been made anew, needs nothing.
                if (manager.client()
                        .fetch(kind, Key.of(object))
                        .filter(now -> now.getMetadata()
                                .getUid()
                                .equals(object.getMetadata().getUid()))
                        .isPresent()) {
                    refused.add(Key.of(object) + ": " + e.getMessage());
                }
            }
        }
        if (!refused.isEmpty()) {
            throw new IllegalStateException(refused.size() + " of " + objects.size()
                    + " objects could not be stored anew, so the old versions must stay. The first is "
                    + refused.get(0));
        }
        return objects.size();
    }
}
