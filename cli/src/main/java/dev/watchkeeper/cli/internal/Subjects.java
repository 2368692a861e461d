package dev.watchkeeper.cli.internal;

import java.util.List;

/** What a command is about, in either of kubectl's forms: {@code deploy/web} or {@code deploy web}. */
final class Subjects {
    private Subjects() {}

    /** In the first form. */
    static String of(List<String> words) {
        if (words.size() > 2 || (words.size() == 2 && words.stream().anyMatch(word -> word.contains("/")))) {
            throw new UsageException(
                    "name one object at a time, such as deploy/web, and not '" + String.join(" ", words) + "'");
        }
        return String.join("/", words);
    }
}
