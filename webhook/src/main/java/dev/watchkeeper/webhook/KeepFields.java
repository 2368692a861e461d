package dev.watchkeeper.webhook;

import dev.watchkeeper.transport.internal.json.Json;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * A mutating hook that runs before the others. An update gets the stored object's annotation, whatever its client has
 * sent: none, an old one or a forged one. The hook also keeps the annotation in step with a write through the storage
 * version, which no conversion sees.
 */
record KeepFields(Converter converter) implements Hook {
    static final String PATH = "/keep-fields";

    /** What a client sets the annotation to, if it does mean to drop the kept fields. */
    private static final String DISCARD = "{}";

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        return ConvertedWrite.of(raw.members("object", "oldObject", "subResource"), converter, room)
                .map(write -> Json.bytes(
                        AdmissionHook.allowing(write.object(), LostFields.withText(write.object(), annotation(write)))))
                .orElseGet(() -> PROBE.answer(raw, room));
    }

    /** What {@link CheckFields} is going to refuse is left as it is. */
    private static @Nullable String annotation(ConvertedWrite write) {
        String given = LostFields.textOf(write.object());
        if (!(write.old() instanceof ObjectNode old)) {
            // A restore from a backup brings the kept fields along. It cannot bring a status.
            LostFields brought = write.keptIn(write.object());
            brought.retain(member -> !write.hasOwnStatus() || !member.equals("status"));
            brought.markUnplacedAsRestored();
            return brought.damaged || !LostFields.wholeIn(write.object()).isEmpty() ? given : brought.text();
        }
        if (DISCARD.equals(given) && !DISCARD.equals(LostFields.textOf(old))) {
            LostFields stored = write.keptIn(old);
            stored.retain(member -> write.hasOwnStatus() && member.equals("status"));
            stored.dropUnplaced();
            return stored.text();
        }
        return write.hasSetAside() || !LostFields.wholeIn(old).isEmpty()
                ? given
                : write.refreshed(LostFields.withText(write.object(), write.refreshed(old)));
    }
}
