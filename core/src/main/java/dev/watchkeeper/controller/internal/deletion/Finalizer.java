package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.controller.Cleanup;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** One finalizer's name and cleanup, and the guarded patches that add and remove it. */
public record Finalizer<T extends HasMetadata>(String name, Cleanup<T> cleanup, List<String> formerNames) {
    private static final int ATTEMPTS = 8;

    public Finalizer {
        if (!name.matches("[a-z0-9]([a-z0-9.-]*[a-z0-9])?/[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?")) {
            throw new IllegalArgumentException(
                    "a finalizer needs a qualified name, such as example.com/dns, not '" + name + "'");
        }
        if (formerNames.contains(name)) {
            throw new IllegalArgumentException("the finalizer " + name + " cannot be its own former name");
        }
    }

    public boolean isOn(List<String> finalizers) {
        return finalizers.stream().anyMatch(this::isOurs);
    }

    public boolean isCurrent(Snapshot<T> object) {
        return object.finalizers().contains(name)
                && object.finalizers().stream().noneMatch(formerNames::contains);
    }

    public void add(Snapshot<T> object, Clients.Session clients) {
        edit(object, clients, true);
    }

    public void remove(Snapshot<T> object, Clients.Session clients) {
        edit(object, clients, false);
    }

    /** The whole list is sent, so the resourceVersion guards others' entries; on a conflict the list is read again. */
    private void edit(Snapshot<T> object, Clients.Session clients, boolean adding) {
        LiveClient client = clients.owning();
        String version = object.resourceVersion();
        List<String> current = object.finalizers();
        for (int attempt = 1; ; attempt++) {
            ObjectNode patch = Json.object();
            patch.putObject("metadata")
                    .put("resourceVersion", version)
                    .set(
                            "finalizers",
                            Json.treeOf(Stream.concat(
                                            current.stream().filter(each -> !isOurs(each)),
                                            adding ? Stream.of(name) : Stream.empty())
                                    .toList()));
            Observed live;
            try {
                client.patch(client.target(object.kind(), object.key()), object.uid(), patch);
                return;
            } catch (ApiException e) {
                boolean stale = Failures.isNotFound(e) || (e.code() == 409 && attempt < ATTEMPTS);
                live = stale ? clients.read(object.kind(), object.key()) : null;
                if (live == null) {
                    throw e;
                }
            }
            if (!live.hasUid(object.uid())
                    || (adding
                            ? live.metadata().deletionTime() != null
                            : !isOn(live.metadata().finalizers()))) {
                return;
            }
            version = live.metadata().resourceVersion();
            current = live.metadata().finalizers();
        }
    }

    private boolean isOurs(String finalizer) {
        return finalizer.equals(name) || formerNames.contains(finalizer);
    }
}
