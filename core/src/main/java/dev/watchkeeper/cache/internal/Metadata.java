package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of an object's metadata that is kept parsed. */
public record Metadata(
        Key key,
        String uid,
        String resourceVersion,
        long generation,
        Map<String, String> labels,
        List<Owner> owners,
        List<String> finalizers,
        @Nullable Instant deletionTime) {}
