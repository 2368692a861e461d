package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Owner;
import java.util.List;

/** The record of who applied which fields of an object, as a template in which its owners' UIDs are left open. */
sealed interface AppliedFields {
    int OWNERS_REPLACED = 4;

    String template();

    /** One instance serves all objects that have this template. */
    record Shared(String template) implements AppliedFields {}

    /** One object's own, which differs from a shared one in little, such as the number of a port. */
    record Variant(Shared base, byte[] delta) implements AppliedFields {
        @Override
        public String template() {
            byte[] text = new byte[Delta.length(delta)];
            Delta.apply(delta, base.template().getBytes(UTF_8), text, 0);
            return new String(text, UTF_8);
        }
    }

    static String templateOf(String fields, List<Owner> owners) {
        String template = fields;
        for (int i = 0; i < Math.min(OWNERS_REPLACED, owners.size()); i++) {
            template = template.replace(reference(owners.get(i)), placeholder(i));
        }
        return template;
    }

    default String expand(List<Owner> owners) {
        String fields = template();
        for (int i = 0; i < Math.min(OWNERS_REPLACED, owners.size()); i++) {
            fields = fields.replace(placeholder(i), reference(owners.get(i)));
        }
        return fields;
    }

    private static String reference(Owner owner) {
        return "\\\"" + owner.uid() + "\\\"";
    }

    /** JSON never holds a bare control character. */
    private static String placeholder(int position) {
        return "\0" + position;
    }
}
