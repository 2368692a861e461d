package dev.watchkeeper.parts.internal.identity;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.runtime.internal.Text;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The annotation in which an object keeps its first UID through a backup. It names the object too, so a copy under
 * another name does not inherit. It is stored on users' objects, so its form is fixed.
 */
public final class StableUid {
    public static final String ANNOTATION = "watchkeeper.dev/stable-uid";

    private static final Pattern FORM =
            Pattern.compile("\\s*uid=(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})\\s+object=(\\S+)\\s*");

    private StableUid() {}

    /** Empty if the annotations have none for this very object. */
    public static Optional<String> among(Map<String, String> annotations, Snapshot<?> object) {
        String text = annotations.get(ANNOTATION);
        if (text == null || text.equals(annotation(object.uid(), object))) {
            return Optional.ofNullable(text).map(own -> object.uid());
        }
        Matcher form = FORM.matcher(text);
        if (!form.matches() || Target.Id.parse(form.group(2)) == null) {
            throw new TerminalException("the annotation " + ANNOTATION + " is '" + Text.line(text, 300)
                    + "', and must be like '" + annotation("THE-FIRST-UID", object) + "'");
        }
        return Optional.of(form.group(1).toLowerCase(Locale.ROOT))
                .filter(uid -> form.group(2)
                        .equalsIgnoreCase(
                                Target.Id.of(object.kind(), object.key()).toString()));
    }

    /** The UID of the object from whose backup this one came, if that is known. */
    public static Optional<String> inheritedBy(Snapshot<?> object) {
        try {
            return among(object.annotations(), object).filter(uid -> !uid.equals(object.uid()));
        } catch (TerminalException toldWhenItIsAskedFor) {
            return Optional.empty();
        }
    }

    public static String annotation(String uid, Snapshot<?> object) {
        return "uid=" + uid + " object=" + Target.Id.of(object.kind(), object.key());
    }
}
