package dev.watchkeeper.workloads;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import tools.jackson.databind.node.ObjectNode;

/**
 * Holds back a Job's {@code ttlSecondsAfterFinished}. Until a scheduled run is recorded, its Job is the only sign of
 * it, and Kubernetes must not clear that away.
 */
final class DeferredTtl {
    private static final String MARK = "watchkeeper.dev/deferred-ttl";

    private DeferredTtl() {}

    /** The Job keeps some limit, as a policy may demand one. */
    static Job defer(Job job) {
        Integer seconds = job.getSpec() == null ? null : job.getSpec().getTtlSecondsAfterFinished();
        return seconds == null
                ? job
                : job.edit()
                        .editMetadata()
                        .addToAnnotations(MARK, seconds.toString())
                        .endMetadata()
                        .editSpec()
                        .withTtlSecondsAfterFinished(Integer.MAX_VALUE)
                        .endSpec()
                        .build();
    }

    static boolean isDeferred(Snapshot<?> child) {
        return child.annotations().containsKey(MARK);
    }

    static void restore(Context<?> context, HasMetadata child) {
        String seconds = Annotations.get(child, MARK);
        if (seconds != null && seconds.matches("\\d{1,10}")) {
            ObjectNode patch = Json.object();
            patch.withObject("/metadata/annotations").putNull(MARK);
            patch.withObject("/spec").put("ttlSecondsAfterFinished", Long.parseLong(seconds));
            context.patch(child, patch);
        }
    }
}
