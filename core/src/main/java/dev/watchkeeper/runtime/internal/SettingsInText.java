package dev.watchkeeper.runtime.internal;

import java.util.BitSet;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds the values of settings with a credential's name in a text of any format: a configuration file, a script, or a
 * message that quotes one. It looks for the name, and then tries each way in which a value may follow.
 */
final class SettingsInText {
    private static final Pattern WORD = Pattern.compile("(?<![\\w.-])[\\w.-]{2,100}+");

    /** How far back the beginning of a name's line is looked for. */
    private static final int LONGEST_LEAD = 100;

    private static final String ASSIGNS = "\\\\?[\"']?+]?+[ \\t]*+(?:=>|:=|[=:])[ \\t]*+";
    private static final String QUOTED =
            "(?:\"\"\"([^\"]++)|'''([^']++)|\\\\\"([^\"\\\\]++)|\"((?:[^\"\\\\\\n]++|\\\\.)++)|'((?:[^'\\n]++|'')++))";
    private static final String NO_VALUE = "(?![\\[{|>&*#\"'])";

    /** A backslash that ends a line joins the next to it. After a space, it only continues a command. */
    private static final String REST_OF_LINE =
            NO_VALUE + "(?:\\\\\\r?\\n[ \\t]*+)?+((?:[^\\r\\n]*+(?<=\\S\\\\)\\r?\\n){0,100}[^\\r\\n]*\\S)";

    private static final String CONTENT =
            "(?: [^<>]{0,200}+)?>\\s*+(?:<!\\[CDATA\\[([^\\n]{1,1000}?)]]>|([^<\\n]*[^<\\s]))\\s*+</";

    private static final String LAST_WORDS = "(\\S++(?:[ \\t]++(?!#)\\S++)?)(?:[ \\t]++#|[ \\t]*+(?:\\r?\\n|$))";

    /**
     * One syntax.
     *
     * @param lead what stands before the name on its line
     * @param value what follows the name; its groups are the value
     */
    private record Syntax(Pattern lead, Pattern value, boolean needsLines) {
        Syntax(String lead, String value, boolean needsLines) {
            this(Pattern.compile(lead), Pattern.compile(value), needsLines);
        }
    }

    private static final List<Syntax> SYNTAXES = List.of(
            // password = "x", 'password' => 'x', and a pair in JSON
            new Syntax(".*", "(?:" + ASSIGNS + "|\\\\?\", ?\\\\?\"value\\\\?\": ?)" + QUOTED, false),
            new Syntax(".*\\( ?['\"]", "['\"] ?, *+" + QUOTED, false),
            new Syntax("[ \\t#;-]*+(?:export )?", "[ \\t]*+:[ \\t]++" + REST_OF_LINE, false),
            new Syntax("[ \\t#;-]*+(?:export )?", "[ \\t]++=[ \\t]++" + REST_OF_LINE, false),
            new Syntax("[ \\t#;-]*+(?:export )?", ASSIGNS + REST_OF_LINE, true),
            // In YAML that does not parse: the first line of a block, and a pair of a name and a value
            new Syntax("[ \\t-]*+", ": ++[|>][\\d+-]{0,2}+ *+\\r?\\n ++([^\\r\\n]*\\S)", false),
            new Syntax("[ \\t-]*+name: [\"']?", "[\"']?+\\s++value: ++(?:" + QUOTED + "|" + REST_OF_LINE + ")", false),
            // A map in YAML's braces
            new Syntax(".*\\{(?:.*, ?| ?)", ": " + NO_VALUE + "([^\\n,}]++)", false),
            // As Go prints a map or a struct.
            new Syntax(".*[\\[{](?:.* )?", ":" + NO_VALUE + "([^\\s\\]}]++)", false),
            // An element of XML, a pair of elements, a pair of attributes, and an element with a name
            new Syntax(".*<(?:\\w++:)?", CONTENT, false),
            new Syntax(
                    ".*<name>",
                    "</name>\\s*+(?:<description>[^<]{0,1000}+</description>\\s*+)?+<value" + CONTENT,
                    false),
            new Syntax(".*=\"", "\"\\s++value=" + QUOTED, false),
            new Syntax(".*<\\w++ (?:name|key)=\"", "\"" + CONTENT, false),
            // Words alone, as in redis.conf or nginx.conf. A sentence has more.
            new Syntax(
                    "[ \\t#;]*+(?:\\w++[ \\t]++)?", "[ \\t]++(?![=:{\\[])(?:" + QUOTED + "|" + LAST_WORDS + ")", true),
            new Syntax("", "(?<=requirepass|masterauth)[ \\t]++(?:" + QUOTED + "|" + LAST_WORDS + ")", false));

    private static final Pattern IN_SQL =
            Pattern.compile("(?i)\\b(?:password|identified (?:with \\w++ )?by) '((?:[^'\\n]++|'')++)'");

    private SettingsInText() {}

    /** Their positions, with those of {@link Passwords#in}. A message for people would lose too much by this. */
    static BitSet passwordsIn(String file) {
        // Every position stays the same.
        String text = file.startsWith("\uFEFF") ? "\n" + file.substring(1) : file;
        boolean mayHaveName = Passwords.mayHaveName(text);
        BitSet found = Passwords.in(text, mayHaveName);
        if (mayHaveName) {
            markSettings(text, found);
        }
        if (text.indexOf('\'') >= 0) {
            IN_SQL.matcher(text).results().forEach(password -> found.set(password.start(1), password.end(1)));
        }
        return found;
    }

    private static void markSettings(String text, BitSet found) {
        boolean hasLines = text.indexOf('\n') >= 0;
        Matcher word = WORD.matcher(text);
        for (int from = 0; word.find(from); ) {
            from = word.end();
            if (from < text.length() && Passwords.isName(word.group())) {
                String before = text.substring(Math.max(0, word.start() - LONGEST_LEAD), word.start());
                from = markValue(text, from, before.substring(before.lastIndexOf('\n') + 1), hasLines, found);
            }
        }
    }

    /** Returns where the value ends. */
    private static int markValue(String text, int afterName, String lead, boolean hasLines, BitSet found) {
        for (Syntax syntax : SYNTAXES) {
            Matcher value = syntax.value()
                    .matcher(text)
                    .region(afterName, text.length())
                    .useTransparentBounds(true);
            if ((hasLines || !syntax.needsLines())
                    && syntax.lead().matcher(lead).matches()
                    && value.lookingAt()) {
                for (int group = 1; group <= value.groupCount(); group++) {
                    String secret = value.group(group);
                    if (secret != null && !Passwords.isHarmless(secret) && !secret.startsWith(Passwords.REDACTED)) {
                        found.set(value.start(group), value.end(group));
                    }
                }
                return value.end();
            }
        }
        return afterName;
    }
}
