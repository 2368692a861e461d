package dev.watchkeeper.parts.internal.sweep;

import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.runtime.internal.Text;

/** An outside entry whose owner is not in the cluster, and what is known of that owner. */
public record Orphan(Sweep.Entry entry, Standing standing) {
    public enum Standing {
        PROVEN("its owner lived in this cluster, and is gone"),
        /** The sweep needs no evidence. */
        PRESUMED("its owner is not in this cluster"),
        HAS_SUCCESSOR("another object has its owner's name or stable UID"),
        UNPROVEN("nothing shows that its owner was deleted in this cluster"),
        BRAKED("too many owners have gone at once"),
        /** A person has asked for its removal. */
        APPROVED("it is about to be removed");

        public final String words;

        Standing(String words) {
            this.words = words;
        }

        boolean isRemovable() {
            return this == PROVEN || this == PRESUMED || this == APPROVED;
        }
    }

    Orphan as(Standing other) {
        return new Orphan(entry, other);
    }

    @Override
    public String toString() {
        return Text.line(entry.id(), 200) + " of " + Text.line(entry.owner().toString(), 320);
    }
}
