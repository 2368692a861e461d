package dev.watchkeeper.client.internal;

import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Secret;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells a manager's reconciles, polls and sweeps which Secrets they have seen. Every object that users' code reads or
 * writes passes a {@link JsonCodec}, so that is where it looks. Thread-safe.
 */
public final class SecretReads {
    /**
     * With how many threads use each. Long work shares the values of the reconcile that began it, and outlasts that.
     */
    private final Map<SecretValues, Integer> running = new ConcurrentHashMap<>();

    /** Runs users' code, and adds what it sees to {@code values}. */
    public <V> V during(SecretValues values, Supplier<V> work) {
        running.merge(values, 1, Integer::sum);
        try {
            return values.during(work);
        } finally {
            running.computeIfPresent(values, (unused, users) -> users == 1 ? null : users - 1);
        }
    }

    public void run(SecretValues values, Runnable work) {
        var unused = during(values, () -> {
            work.run();
            return true;
        });
    }

    /** Any other thread may be working for any reconcile, as a future's does. */
    public JsonCodec observing(JsonCodec classes) {
        return noting(classes, () -> {
            SecretValues own = SecretValues.ofThisThread();
            return own != null ? Set.of(own) : running.keySet();
        });
    }

    /** A codec that adds each Secret that passes it to those who may be reading it just then. */
    public static JsonCodec noting(JsonCodec classes, Supplier<Set<SecretValues>> readers) {
        return classes.observedBy(seen -> {
            if (seen instanceof HasMetadata object && "Secret".equals(object.getKind())) {
                readers.get().forEach(values -> add(object, classes, values));
            } else if (seen instanceof SecretPatch patch) {
                readers.get().forEach(patch::addTo);
            }
        });
    }

    private static void add(HasMetadata secret, JsonCodec classes, SecretValues values) {
        // It may hold an earlier password, and a refusal may quote the whole Secret.
        Optional.ofNullable(secret.getMetadata())
                .map(ObjectMeta::getAnnotations)
                .map(annotations -> annotations.get("kubectl.kubernetes.io/last-applied-configuration"))
                .ifPresent(applied -> SecretPatch.parse(applied).addTo(values));
        if (secret instanceof Secret typed) {
            add(typed.getData(), true, values);
            add(typed.getStringData(), false, values);
            return;
        }
        values.add(classes.tree(secret));
    }

    private static void add(
            @Nullable Map<String, ? extends @Nullable String> data, boolean isBase64, SecretValues values) {
        if (data != null) {
            data.forEach((key, value) -> values.add(key, value == null ? "" : value, isBase64));
        }
    }
}
