package dev.watchkeeper.runtime.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.BitSet;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.core5.net.PercentCodec;

/** Undoes the escapes in a text that is in no one format, such as a message that quotes JSON. */
enum Escapes {
    /** As in JSON, TOML, properties, and the strings of Go and Python. */
    BACKSLASH("\\\\(?:u\\p{XDigit}{4}|x\\p{XDigit}{2}|\\r?\\n[ \\t]*+|.)") {
        @Override
        String meaning(String escape) {
            String rest = escape.substring(1);
            if (rest.contains("\n")) {
                return "";
            }
            return rest.length() > 2 ? character(rest.substring(1), 16) : NAMED.getOrDefault(rest, rest);
        }
    },
    XML("&(?:#x\\p{XDigit}{1,5}|#\\d{1,6}|amp|lt|gt|quot|apos);") {
        @Override
        String meaning(String escape) {
            String rest = escape.substring(1, escape.length() - 1);
            if (rest.startsWith("#")) {
                return rest.startsWith("#x") ? character(rest.substring(2), 16) : character(rest.substring(1), 10);
            }
            return NAMED.getOrDefault(rest, escape);
        }
    },
    /** One character of UTF-8. */
    URL(
            "(?i)%[cd]\\p{XDigit}%[89ab]\\p{XDigit}|%e\\p{XDigit}(?:%[89ab]\\p{XDigit}){2}|%f[0-4](?:%[89ab]\\p{XDigit}){3}|%\\p{XDigit}{2}") {
        @Override
        String meaning(String escape) {
            return PercentCodec.decode(escape, UTF_8);
        }
    };

    /** A server quotes the JSON that it was sent, and a client quotes that answer. */
    private static final int MOST_LAYERS = 3;

    private static final Map<String, String> NAMED =
            Map.of("n", "\n", "r", "\r", "t", "\t", "amp", "&", "lt", "<", "gt", ">", "quot", "\"", "apos", "'");

    private final Pattern pattern;

    Escapes(String pattern) {
        this.pattern = Pattern.compile(pattern);
    }

    abstract String meaning(String escape);

    private static String character(String code, int radix) {
        return Character.toString(Integer.parseInt(code, radix));
    }

    String undo(String text) {
        return pattern.matcher(text).replaceAll(escape -> Matcher.quoteReplacement(meaning(escape.group())));
    }

    /** What a search finds in a text, as it is or under any escapes. The positions are those in the text as it is. */
    static BitSet search(String text, Function<String, BitSet> search) {
        return search(text, search, MOST_LAYERS);
    }

    private static BitSet search(String text, Function<String, BitSet> search, int layers) {
        BitSet found = search.apply(text);
        for (Escapes escapes : values()) {
            String plain = layers == 0 ? text : escapes.undo(text);
            if (!plain.equals(text)) {
                found.or(escapes.asWritten(text, search(plain, search, layers - 1)));
            }
        }
        return found;
    }

    private BitSet asWritten(String text, BitSet inPlain) {
        var written = new BitSet();
        Matcher escape = pattern.matcher(text);
        for (int at = 0, plain = 0; plain < inPlain.length(); ) {
            boolean isEscape = escape.region(at, text.length()).lookingAt();
            int end = isEscape ? escape.end() : at + 1;
            written.set(at, end, inPlain.get(plain));
            plain += isEscape ? meaning(escape.group()).length() : 1;
            at = end;
        }
        return written;
    }
}
