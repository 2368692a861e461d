package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;

/** Notes which changes a reconcile has provably made itself, so that the watch's echo of them triggers nothing. */
public record EchoWriter(Echoes.Run echoes, InformerRegistry informers, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        if (!write.yieldsObject()) {
            return next.write(write);
        }
        boolean conditional = write.observed() != null || !write.version().isEmpty();
        List<Packed<?>> cached = conditional || write.verb() == Write.Verb.DELETE
                ? List.of()
                : informers.cached(write.target().kind(), write.target().key());
        Written result = next.write(write);
        Metadata after = result.metadata();
        if (write.verb() == Write.Verb.DELETE) {
            if (result.gone() && result.code() != 404) {
                echoes.deleted(write.uid());
            }
        } else if (result.code() == 201) {
            echoes.created(after.uid(), after.resourceVersion());
        } else if (conditional
                ? !precondition(write).equals(after.resourceVersion())
                : cached.stream().anyMatch(before -> explains(write, before, result))) {
            echoes.changed(after.uid(), after.resourceVersion());
        }
        return result;
    }

    private static String precondition(Write write) {
        Observed state = write.observed();
        return write.version().isEmpty() && state != null && state.exists()
                ? state.metadata().resourceVersion()
                : write.version();
    }

    /** A write that changes nothing is answered with the current state, which may be someone else's doing. */
    private static boolean explains(Write write, Packed<?> before, Written result) {
        return !before.resourceVersion().equals(result.metadata().resourceVersion())
                && Trees.explains(
                        write.body(),
                        Json.tree(before.json()),
                        result.observed().content());
    }
}
