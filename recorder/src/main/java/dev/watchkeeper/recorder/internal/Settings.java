package dev.watchkeeper.recorder.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.sink.SinkSettings;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What to record, and where to send it.
 *
 * @param enrich the resources whose labels and owner are added to Events about them
 * @param redactEnv whether the values of environment variables are redacted, wherever they are
 */
public record Settings(
        List<Resource> resources,
        Selector selector,
        List<String> enrich,
        List<FieldPath> redact,
        boolean redactEnv,
        List<FieldPath> ignore,
        Retention retention,
        List<SinkSettings> sinks) {
    /**
     * One resource to record.
     *
     * @param selector in place of the common one
     * @param optional whether its absence is no fault
     */
    public record Resource(String name, @Nullable Selector selector, boolean optional) {
        public static Resource of(String name) {
            return new Resource(name, null, false);
        }
    }

    /** How much is kept. */
    public record Retention(Duration age, long bytes) {
        public static final Retention DEFAULT = new Retention(Duration.ofDays(7), 1L << 30);

        public Retention withBytes(long most) {
            return new Retention(age, most);
        }
    }

    public Settings {
        resources = resources.isEmpty() ? List.of(Resource.of("events")) : resources;
        Set<String> names = new HashSet<>();
        for (SinkSettings sink : sinks) {
            if (!names.add(sink.name())) {
                throw new IllegalArgumentException("two sinks are named " + sink.name());
            }
        }
    }
}
