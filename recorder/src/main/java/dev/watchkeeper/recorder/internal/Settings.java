package dev.watchkeeper.recorder.internal;

import dev.watchkeeper.cache.Selector;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * What to record, and where to send it.
 *
 * @param enrich the resources whose labels and owner are added to Events about them
 * @param maxBytes the most that the journal's records may take
 */
public record Settings(
        List<String> resources,
        Selector selector,
        List<String> enrich,
        List<FieldPath> redact,
        List<FieldPath> ignore,
        Duration maxAge,
        long maxBytes,
        List<SinkSettings> sinks) {
    public Settings {
        Set<String> names = new HashSet<>();
        for (SinkSettings sink : sinks) {
            if (!names.add(sink.name())) {
                throw new IllegalArgumentException("two sinks are named " + sink.name());
            }
        }
    }
}
