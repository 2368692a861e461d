package dev.watchkeeper.parts.internal.identity;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** Gives each object its {@link StableUid} when a reconcile first asks for that. */
public record StableUids<T extends HasMetadata>(Function<Snapshot<T>, Optional<String>> onRecord) {
    /** What this process has handed out for an object, or for one turn. */
    private static final class Given {
        volatile @Nullable String uid;
    }

    public String of(Turn<T> turn) {
        Given inTurn = turn.attachments.get(Given.class, Given::new);
        Given ever = turn.state.get(Given.class, Given::new);
        String uid = StableUid.among(turn.owner.annotations(), turn.owner)
                .or(() -> Optional.ofNullable(inTurn.uid))
                .orElseGet(() -> stamp(turn, ever.uid));
        inTurn.uid = uid;
        ever.uid = uid;
        return uid;
    }

    /** The cache may be behind, or its transform may drop annotations, so the server is asked before one is written. */
    private String stamp(Turn<T> turn, @Nullable String earlier) {
        Snapshot<T> owner = turn.owner;
        LiveClient client = turn.client();
        Observed live = client.read(owner.kind(), owner.key());
        boolean present = live.hasUid(owner.uid());
        Optional<String> stated = present ? StableUid.among(live.annotations(), owner) : Optional.empty();
        String uid = stated.or(() -> Optional.ofNullable(earlier))
                .or(() -> onRecord.apply(owner))
                .orElse(owner.uid());
        if (present && stated.isEmpty() && live.metadata().deletionTime() == null && !turn.attempt.isReadOnly()) {
            Map<String, @Nullable String> annotation = Map.of(StableUid.ANNOTATION, StableUid.annotation(uid, owner));
            ObjectNode patch = Json.object();
            patch.withObject("/metadata")
                    .put("resourceVersion", live.metadata().resourceVersion())
                    .set("annotations", Json.treeOf(annotation));
            turn.site.checkKept(
                    annotation,
                    client.patch(client.target(owner.kind(), owner.key()), owner.uid(), patch)
                            .observed());
        }
        return uid;
    }
}
