package dev.watchkeeper.webhook.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/**
 * Says that a converted object lacks fields which its annotation could not keep, so it may be read and not stored.
 *
 * <p>It is marked twice: by the label {@link Conversions#WHOLE_IN}, and in place of the annotation's fields. Within an
 * apply the server may drop the label, but it keeps the annotation while there is anything to lose.
 *
 * @param wholeIn the version that has the fields, such as {@code v2}
 * @param isTooLarge false if the fields are not known, because the conversion back to that version throws
 */
public record Omission(String wholeIn, boolean isTooLarge) {
    private static final Pattern MARK =
            Pattern.compile("\\{\"(tooLarge|noWayBack)\":\"([a-z][a-z0-9]{0,62})( [^\"]{11})?\"}");

    public static Optional<Omission> of(JsonNode object) {
        Matcher mark = MARK.matcher(object.at("/metadata/annotations")
                .path(Conversions.OTHER_VERSIONS)
                .asString(""));
        boolean isMarked = mark.matches();
        String version =
                object.at("/metadata/labels").path(Conversions.WHOLE_IN).asString(isMarked ? mark.group(2) : "");
        return version.isEmpty()
                ? Optional.empty()
                : Optional.of(new Omission(version, !isMarked || mark.group(1).equals("tooLarge")));
    }

    public static boolean isMark(String annotation) {
        return MARK.matcher(annotation).matches();
    }

    /** The annotation's text. {@code digest} is of the fields that are too large. */
    public String mark(String digest) {
        return Json.text(
                isTooLarge
                        ? Json.object().put("tooLarge", wholeIn + " " + digest)
                        : Json.object().put("noWayBack", wholeIn));
    }

    public String cause() {
        return isTooLarge
                ? "some fields of " + wholeIn + " are too large to keep in an annotation"
                : "the fields that only " + wholeIn + " has cannot be kept while the conversion back to " + wholeIn
                        + " throws";
    }

    public String remedy() {
        return isTooLarge ? "remove those through " + wholeIn : "mend that function, or the object through " + wholeIn;
    }
}
