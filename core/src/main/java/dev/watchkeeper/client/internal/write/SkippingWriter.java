package dev.watchkeeper.client.internal.write;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.client.internal.state.ApplyComparison;
import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * Sends no apply that would change nothing. Three things can tell that, and the cheapest is asked first: neither the
 * apply nor the object has changed since the last time; {@code managedFields} show that we hold just these fields with
 * these values; the last apply had this body, and its result still stands, however the server has respelled it.
 */
public record SkippingWriter(WriteMemory memory, String fieldManager, RequestLog log, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        if (write.verb() == Write.Verb.DELETE) {
            memory.applied.remove(new WriteMemory.Place(write.target().id(), ""));
        }
        if (write.verb() != Write.Verb.APPLY) {
            return next.write(write);
        }
        var place = new WriteMemory.Place(write.target().id(), write.subresource());
        Observed state = write.observed();
        WriteMemory.Applied unchanged =
                state != null && state.exists() ? ifUnchanged(write, state, memory.applied.get(place)) : null;
        if (unchanged != null) {
            memory.applied.put(place, unchanged);
            log.skippedOne();
            return new Written(0, requireNonNull(state), false);
        }
        // Out of the memory while under way: a failed apply may still have changed the object.
        memory.applied.remove(place);
        String sent = write.digest();
        Written result = next.write(write);
        memory.applied.put(place, applied(write, sent, result.observed()));
        return result;
    }

    /** What to remember if the apply would change nothing; otherwise null. */
    private WriteMemory.@Nullable Applied ifUnchanged(Write write, Observed state, WriteMemory.@Nullable Applied last) {
        Metadata now = state.metadata();
        if (!write.version().isEmpty() && !write.version().equals(now.resourceVersion())) {
            return null;
        }
        boolean repeats = last != null && last.given().equals(write.fingerprint());
        if (last != null
                && repeats
                && last.uid().equals(now.uid())
                && last.resourceVersion().equals(now.resourceVersion())) {
            return last;
        }
        WriteMemory.Effect known = last != null && last.uid().equals(now.uid()) ? last.effect() : null;
        ManagedFields fields = state.managedFields();
        if (fields != null && holdsExactly(fields, write, write.peek(), state.content())) {
            // Without digests, a cache that lacks the fields would cost a read after each change of the object.
            return state.isLive()
                    ? applied(write, write.digest(), state)
                    : remembered(write, now, repeats ? known : null);
        }
        if (fields == null && known == null) {
            throw new NeedsLiveState();
        }
        return known != null
                        && known.sent().equals(write.digest())
                        && known.live().equals(state.digest(write.isStatus()))
                ? remembered(write, now, known)
                : null;
    }

    private boolean holdsExactly(ManagedFields fields, Write write, JsonNode body, JsonNode live) {
        JsonNode held = fields.appliedBy(fieldManager, write.subresource());
        return (held.isMissingNode()
                        || fields.appliedVersion(fieldManager, write.subresource())
                                .equals(write.target().kind().apiVersion()))
                && ApplyComparison.changesNothing(body, live, held);
    }

    private static WriteMemory.Applied applied(Write write, String sent, Observed result) {
        return remembered(write, result.metadata(), new WriteMemory.Effect(sent, result.digest(write.isStatus())));
    }

    private static WriteMemory.Applied remembered(Write write, Metadata object, WriteMemory.@Nullable Effect effect) {
        return new WriteMemory.Applied(write.fingerprint(), object.uid(), object.resourceVersion(), effect);
    }
}
