package dev.watchkeeper.client.internal.write;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.client.internal.state.ApplyComparison;
import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.internal.json.Json;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Sends no apply that would change nothing. The memory of the last one tells that quickly, even where the server
 * respells values. Without a memory, as after a restart, {@code managedFields} tell it.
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
            return new Written(0, requireNonNull(state)::json, state.metadata(), false);
        }
        // Out of the memory while under way: a failed apply may still have changed the object.
        memory.applied.remove(place);
        Written result = next.write(write);
        memory.applied.put(
                place,
                applied(
                        write,
                        Trees.digest(write.body()),
                        Json.tree(result.json().get()),
                        result.metadata()));
        return result;
    }

    /** What to remember if the apply would change nothing; otherwise null. */
    private WriteMemory.@Nullable Applied ifUnchanged(Write write, Observed state, WriteMemory.@Nullable Applied last) {
        Metadata now = state.metadata();
        if (!write.version().isEmpty() && !write.version().equals(now.resourceVersion())) {
            return null;
        }
        if (last != null
                && last.given().equals(write.fingerprint())
                && last.uid().equals(now.uid())
                && last.resourceVersion().equals(now.resourceVersion())) {
            return last;
        }
        JsonNode body = write.body();
        JsonNode live = state.tree();
        WriteMemory.Applied current = applied(write, Trees.digest(body), live, now);
        if (last != null && last.sent().equals(current.sent()) && last.live().equals(current.live())) {
            return current;
        }
        ManagedFields fields = state.managedFields();
        if (fields == null && last == null) {
            throw new NeedsLiveState();
        }
        return fields != null && holdsExactly(fields, write, body, live) ? current : null;
    }

    private boolean holdsExactly(ManagedFields fields, Write write, JsonNode body, JsonNode live) {
        JsonNode held = fields.appliedBy(fieldManager, write.subresource());
        return (held.isMissingNode()
                        || fields.appliedVersion(fieldManager, write.subresource())
                                .equals(write.target().kind().apiVersion()))
                && ApplyComparison.changesNothing(body, live, held);
    }

    private static WriteMemory.Applied applied(Write write, String sent, JsonNode object, Metadata metadata) {
        ObjectNode live = Trees.comparable(object);
        return new WriteMemory.Applied(
                write.fingerprint(),
                sent,
                Trees.digest(
                        write.isStatus()
                                ? Json.object().put("uid", metadata.uid()).setAll(live.retain("status"))
                                : live.without("status")),
                metadata.uid(),
                metadata.resourceVersion());
    }
}
