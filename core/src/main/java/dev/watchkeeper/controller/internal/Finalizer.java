package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.controller.Cleanup;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** One finalizer's name and cleanup, and the guarded patches that add and remove it. */
record Finalizer<T extends HasMetadata>(String name, Cleanup<T> cleanup, List<String> formerNames) {
    private static final int ATTEMPTS = 8;

    Finalizer {
        if (!name.matches("[a-z0-9]([a-z0-9.-]*[a-z0-9])?/[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?")) {
            throw new IllegalArgumentException(
                    "a finalizer needs a qualified name, such as example.com/dns, not '" + name + "'");
        }
        if (formerNames.contains(name)) {
            throw new IllegalArgumentException("the finalizer " + name + " cannot be its own former name");
        }
    }

    boolean isOn(List<String> finalizers) {
        return finalizers.stream().anyMatch(this::isOurs);
    }

    boolean isCurrent(Snapshot<T> object) {
        return object.finalizers().contains(name)
                && object.finalizers().stream().noneMatch(formerNames::contains);
    }

    void add(Snapshot<T> object, Writes writes) {
        edit(object, writes, true);
    }

    void remove(Snapshot<T> object, Writes writes) {
        edit(object, writes, false);
    }

    /** The whole list is sent, so the resourceVersion guards others' entries; on a conflict the list is read again. */
    private void edit(Snapshot<T> object, Writes writes, boolean adding) {
        Writes.Target<T> target = writes.target(object.kind(), object.key());
        String version = object.resourceVersion();
        List<String> current = object.finalizers();
        for (int attempt = 1; ; attempt++) {
            ObjectNode patch = Json.object();
            patch.putObject("metadata")
                    .put("resourceVersion", version)
                    .putPOJO(
                            "finalizers",
                            Stream.concat(
                                            current.stream().filter(each -> !isOurs(each)),
                                            adding ? Stream.of(name) : Stream.empty())
                                    .toList());
            try {
                writes.patch(target, patch);
                return;
            } catch (ApiException e) {
                if (!Writes.isNotFound(e) && (e.code() != 409 || attempt == ATTEMPTS)) {
                    throw e;
                }
            }
            Optional<byte[]> json = writes.fetchJson(target);
            Metadata live = json.map(bytes -> Metadata.of(RawObject.of(bytes, false)))
                    .filter(metadata -> metadata.uid().equals(object.uid()))
                    .orElse(null);
            if (live == null) {
                writes.informers.deleted(object.kind(), object.key(), object.uid(), version);
                return;
            }
            writes.informers.written(object.kind(), json.orElseThrow());
            if (adding ? live.deletionTime() != null : !isOn(live.finalizers())) {
                return;
            }
            version = live.resourceVersion();
            current = live.finalizers();
        }
    }

    private boolean isOurs(String finalizer) {
        return finalizer.equals(name) || formerNames.contains(finalizer);
    }
}
