package dev.watchkeeper.client.internal.write;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.client.internal.state.FieldManagers;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import java.time.Duration;
import tools.jackson.databind.node.ObjectNode;

/**
 * Mends an object whose {@code managedFields} name a version that its CRD has dropped, as after a rollback. The server
 * fails every apply to such an object.
 */
public record RetiredVersionWriter(LiveReader reader, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        try {
            return next.write(write);
        } catch (ApiException e) {
            Observed live = write.verb() == Write.Verb.APPLY && Text.of(e).contains("invalid group/version")
                    ? reader.read(write.target())
                    : null;
            ObjectNode patch = live == null || !live.exists()
                    ? null
                    : FieldManagers.movingTo(write.target().kind().apiVersion(), live.tree());
            if (patch == null || !patch.path("metadata").has("managedFields")) {
                throw e;
            }
            try {
                next.write(new Write(Write.Verb.PATCH, write.target(), patch::deepCopy)
                        .only(
                                requireNonNull(live).metadata().uid(),
                                live.metadata().resourceVersion()));
            } catch (ApiException refused) {
                throw refused.code() != 403
                        ? refused
                        : new ApiException(
                                e.code(),
                                e.reason(),
                                Text.of(e) + "; `watchkeeper migrate "
                                        + write.target().kind().plural() + "."
                                        + write.target().kind().group() + "` mends that",
                                Duration.ZERO);
            }
            throw new NeedsLiveState();
        }
    }
}
