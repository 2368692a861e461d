package dev.watchkeeper.parts.internal.finalizer;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Cleanup;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One finalizer's names and cleanup. That is null if the finalizer is there only for children elsewhere. */
public record Finalizer<T extends HasMetadata>(
        String name, @Nullable Cleanup<T> cleanup, List<String> formerNames) {

    public Finalizer {
        if (!name.matches("[a-z0-9]([a-z0-9.-]*[a-z0-9])?/[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?")) {
            throw new IllegalArgumentException(
                    "a finalizer needs a qualified name, such as example.com/dns, not '" + name + "'");
        }
        if (formerNames.contains(name)) {
            throw new IllegalArgumentException("the finalizer " + name + " cannot be its own former name");
        }
    }

    /** The name of a finalizer or annotation that a controller keeps on its objects. */
    public static String markOf(String controller, String purpose) {
        return "watchkeeper.dev/" + controller.substring(0, Math.min(controller.length(), 54)) + "-" + purpose;
    }

    public boolean isOn(List<String> finalizers) {
        return finalizers.stream().anyMatch(this::isOurs);
    }

    public boolean isCurrent(Snapshot<T> object) {
        return object.finalizers().contains(name)
                && object.finalizers().stream().noneMatch(formerNames::contains);
    }

    public boolean isOurs(String finalizer) {
        return finalizer.equals(name) || formerNames.contains(finalizer);
    }

    /** The user's finalizer serves both ends. It replaces ours on objects that were made before it was declared. */
    public static <T extends HasMetadata> Finalizer<T> coveringChildrenElsewhere(
            @Nullable Finalizer<T> own, Stream<String> controllers) {
        List<String> names =
                controllers.map(name -> markOf(name, "children")).distinct().toList();
        return own == null
                ? new Finalizer<>(names.get(0), null, names.subList(1, names.size()))
                : new Finalizer<>(
                        own.name(),
                        own.cleanup(),
                        Stream.concat(own.formerNames().stream(), names.stream())
                                .toList());
    }

    boolean holdsUp(Snapshot<T> object) {
        return object.deletionTime().isPresent() && isOn(object.finalizers());
    }
}
