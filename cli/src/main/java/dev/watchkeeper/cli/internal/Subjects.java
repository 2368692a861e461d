package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cli.history.internal.Selection;
import java.net.URLEncoder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a command is about, in either of kubectl's forms: {@code deploy/web} or {@code deploy web}. */
final class Subjects {
    private Subjects() {}

    /** The query by which an operator's status server finds one object. */
    static String query(List<String> words, @Nullable String namespace) {
        String object = of(words);
        String[] parts = object.split("/", 2);
        if (parts.length < 2 || parts[0].isEmpty() || parts[1].isEmpty()) {
            throw new UsageException("name the object as KIND/NAME, such as widget/web, not '" + object + "'");
        }
        return "?kind=" + URLEncoder.encode(parts[0], UTF_8) + "&name="
                + URLEncoder.encode((namespace == null ? "" : namespace + "/") + parts[1], UTF_8);
    }

    /** In the first form. */
    static String of(List<String> words) {
        return UsageException.checking(() -> Selection.subject(words));
    }
}
