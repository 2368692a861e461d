package dev.watchkeeper.recorder.internal.journal;

import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** An object by its name, whichever UID had it. */
public record Ref(String kind, String namespace, String name) implements Comparable<Ref> {
    private static final int LONGEST_PART = 512;

    /** The object that a record is about. An Event's author may put anything there. */
    public static Ref of(Entry entry) {
        UnaryOperator<String> part =
                text -> text.substring(0, Math.min(text.length(), LONGEST_PART)).replace('\0', '\uFFFD');
        return new Ref(
                part.apply(entry.subject().kind()).replace('/', '_'),
                part.apply(entry.subject().namespace()).replace('/', '_'),
                part.apply(entry.subject().name()));
    }

    public static Ref parse(String text) {
        String[] parts = text.split("/", 3);
        return new Ref(parts[0], parts.length > 1 ? parts[1] : "", parts.length > 2 ? parts[2] : "");
    }

    /** An owner is in its child's namespace, or in none. */
    public Ref ownerNamed(String owner) {
        String[] parts = owner.split("/", 2);
        return new Ref(parts[0], parts[0].equals("Node") ? "" : namespace, parts[1]);
    }

    public String asOwner() {
        return kind + "/" + name;
    }

    // Written out, as those that a record generates take a new process 40 ms to set up.
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Ref ref
                && name.equals(ref.name)
                && kind.equals(ref.kind)
                && namespace.equals(ref.namespace);
    }

    @Override
    public int hashCode() {
        return 31 * (31 * name.hashCode() + kind.hashCode()) + namespace.hashCode();
    }

    @Override
    public int compareTo(Ref other) {
        return toString().compareTo(other.toString());
    }

    @Override
    public String toString() {
        return kind + "/" + namespace + "/" + name;
    }
}
