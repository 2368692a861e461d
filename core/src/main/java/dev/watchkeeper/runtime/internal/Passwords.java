package dev.watchkeeper.runtime.internal;

import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Recognises passwords, tokens and keys by their names and their forms. Each pattern takes linear time. */
public final class Passwords {
    public static final String HIDDEN = "(hidden)";

    /** Begins a digest that the recorder has put in a value's place. */
    public static final String REDACTED = "redacted:";

    /** A name is judged by its end, so that {@code secretName} and {@code passwordFile} are none. */
    private static final List<String> ENDINGS = List.of(
            ("password passwords passwd passphrase secret token credential credentials authorization cookie requirepass masterauth"
                            + " apikey accesskey secretkey privatekey licensekey encryptionkey signingkey masterkey accountkey clientkey appkey tlskey sshkey")
                    .split(" ", -1));

    /** These count only as a word of their own, unlike the end of {@code bypass}. */
    private static final List<String> WORDS = List.of("pass", "pwd", "pw", "auth", "sig", "signature");

    /** Each of the endings and words contains one of these. */
    private static final LetterRuns STEMS =
            new LetterRuns("pass", "pw", "secr", "toke", "cred", "auth", "cook", "key", "sig");

    private static final List<String> ENCODINGS = List.of("hash", "value", "data", "base", "b");
    private static final List<String> NAMES_OF_SECRETS = List.of("tlssecret", "pullsecret");

    /** A flag that takes no value. */
    private static final Pattern SWITCH = Pattern.compile("--(no|enable|disable|skip|use|require)-");

    /** A switch, a file, or a reference such as {@code $(DB_PASSWORD)}. */
    private static final Pattern HARMLESS = Pattern.compile("true|false|null|none|(en|dis)abled|(/[a-z0-9._-]++){2,9}+|"
            + "\\$\\(\\w++\\)|\\$\\{\\w++}|\\$(?:[A-Z]++|[A-Z][A-Z0-9]*+_[A-Z0-9_]++)");

    /** Its first group is the secret. It is tried only on a text that has the {@code sign}. */
    private record Form(String sign, Pattern pattern) {
        Form(String sign, String pattern) {
            this(sign, Pattern.compile(pattern));
        }
    }

    private static final List<Form> FORMS = List.of(
            // People leave @ and / unescaped, so a password goes on to the last @. Digits and a slash are a port.
            new Form("@", "://[^\\s\"/:]{0,200}+:(?!\\d{1,5}(?:[/?,]|;\\w{1,50}+=))([^\\s\"]{1,200})@"),
            new Form("@", "://[^\\s\"/:]{0,200}+:([^\\s\"/@]{200,}+)@"),
            new Form("@", "https?://([^\\s\"/:@]{1,2000}+)@"),
            new Form("@", "(?<![\\w.:-])[\\w.-]{1,200}+:([^\\s\"]{1,200})@(?:tcp|unix)\\("),
            new Form("@", "jdbc:oracle:\\w++:\\w++/([^\\s@]{1,200}+)@"),
            new Form(" ", "(?i:bearer) ((?=[A-Za-z]{0,40}+[^\\sA-Za-z])[\\w.~+/=-]{8,}+)"),
            new Form(": ", "(?i:authorization: (?:bearer|basic|token)) ([\\w.~+/=-]{8,}+)"),
            new Form("Basic ", "Basic ((?=[A-Za-z]{0,40}+[\\d+/=])[A-Za-z\\d+/]{8,}+=*+)"),
            new Form("login ", "\\b(?:machine \\S++|default)\\s++login \\S++\\s++password (\\S++)"),
            // A line of .pgpass
            new Form(":", "(?m)^[\\w.*-]++:(?:\\d{4,5}|\\*):[\\w.*-]++:[\\w.@*-]++:(?!" + REDACTED + ")(\\S++)$"),
            new Form("eyJ", "(?<![\\w-])(eyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*+)"),
            new Form("PRIVATE KEY", "-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:[^-]++|-(?!----))*+)"),
            new Form("_", "\\b((?:gh[pousr]|github_pat|[sr]k_live)_\\w{16,}+)"),
            new Form("-", "\\b((?:glpat|xox[abps])-[\\w-]{16,}+)"),
            new Form("hooks", "(?:hooks\\.slack\\.com/services|discord\\.com/api/webhooks)/([\\w/-]++)"));

    /** A text in one of the forms has one of these, an {@code @}, an underscore, or four colons. */
    private static final LetterRuns FORM_STEMS =
            new LetterRuns("bear", "auth", "basi", "pass", "eyj", "key", "glpa", "xox", "hook");

    /** Such as {@code password=}, {@code --password } in a command and not in a sentence, and a header in quotes. */
    private static final Pattern ASSIGNMENT = Pattern.compile("(?<![\\w.-])(?:([\\w.-]{2,100}+) ?=>? ?"
            + "|(-[\\w.-]{4,100}+)(?: |\\\\\\r?\\n|\\t)++(?!-|(?:is|are|was|and|or|to|in|for|with|must|cannot|needs|requires|flag|option)\\s)"
            + "|(?<=[\"'])([\\w-]{2,100}+): )");

    private static final String QUOTED = "\\\\?\"([^\"\n]*?)\\\\?\"|'([^'\n]*+)'|";
    private static final Pattern VALUE = Pattern.compile(QUOTED + "([^\\s\"]++)");
    private static final Pattern IN_QUERY = Pattern.compile("([^\\s\"&]++)");
    private static final Pattern IN_CONNECTION_STRING =
            Pattern.compile(QUOTED + "(\\{[^}\n]{0,200}+}|(?:[^\n\";&]++|&(?:amp|lt|gt|quot|apos|#\\w{1,6}+);|&)++)");

    private static final Pattern IN_HEADER = Pattern.compile("([^\n\"'\\\\]++)");

    private Passwords() {}

    /** Whether a field, a variable or a flag of this name holds a credential. */
    public static boolean isName(String name) {
        if (!mayHaveName(name)
                || (name.startsWith("--")
                        && !name.contains("=")
                        && SWITCH.matcher(name).lookingAt())) {
            return false;
        }
        var letters = new StringBuilder();
        name.chars()
                .limit(200)
                .filter(Character::isLetter)
                .forEach(letter -> letters.append(Character.toLowerCase((char) letter)));
        String whole = letters.toString();
        for (String encoding : ENCODINGS) {
            if (whole.endsWith(encoding)
                    && hasEnding(whole.substring(0, whole.length() - encoding.length()), ENDINGS)) {
                return true;
            }
        }
        return hasEnding(whole, ENDINGS)
                ? !hasEnding(whole, NAMES_OF_SECRETS) && !(whole.contains("existing") && whole.endsWith("secret"))
                : hasEnding(whole, WORDS) && WORDS.contains(lastWord(name));
    }

    /** False for nearly every text that has no credential's name in it, and quick. */
    static boolean mayHaveName(String text) {
        return STEMS.anyIn(text);
    }

    private static boolean hasEnding(String letters, List<String> endings) {
        for (String ending : endings) {
            if (letters.endsWith(ending)) {
                return true;
            }
        }
        return false;
    }

    private static String lastWord(String name) {
        String[] words = name.split("[^A-Za-z]+|(?<=[a-z])(?=[A-Z])", 0);
        return words.length == 0 ? "" : words[words.length - 1].toLowerCase(Locale.ROOT);
    }

    /** Whether a value under a credential's name is no credential itself. */
    public static boolean isHarmless(String value) {
        return value.isEmpty() || HARMLESS.matcher(value).matches();
    }

    /** The positions of the credentials that a text has by their form. */
    public static BitSet in(String text) {
        return in(text, mayHaveName(text));
    }

    static BitSet in(String text, boolean mayHaveName) {
        var found = new BitSet();
        if (mayHaveForm(text)) {
            for (Form form : FORMS) {
                if (text.contains(form.sign())) {
                    for (Matcher match = form.pattern().matcher(text); match.find(); ) {
                        mark(found, text, match.start(1), match.end(1));
                    }
                }
            }
        }
        if (mayHaveName) {
            markAssignments(text, found);
        }
        return found;
    }

    private static boolean mayHaveForm(String text) {
        int colons = 0;
        for (int at = 0; at < text.length(); at++) {
            char each = text.charAt(at);
            if (each == '@' || each == '_' || (each == ':' && ++colons == 4)) {
                return true;
            }
        }
        return FORM_STEMS.anyIn(text);
    }

    private static void markAssignments(String text, BitSet found) {
        Matcher name = ASSIGNMENT.matcher(text);
        for (int from = 0; name.find(from); ) {
            from = name.end();
            if (isName(name.group())) {
                char before = name.start() == 0 ? ' ' : text.charAt(name.start() - 1);
                Matcher value = (name.group(3) != null
                                ? IN_HEADER
                                : before == '?' || before == '&'
                                        ? IN_QUERY
                                        : before == ';' ? IN_CONNECTION_STRING : VALUE)
                        .matcher(text)
                        .region(from, text.length());
                if (value.lookingAt()) {
                    for (int group = 1; group <= value.groupCount(); group++) {
                        mark(found, text, value.start(group), value.end(group));
                    }
                    from = value.end();
                }
            }
        }
    }

    private static void mark(BitSet found, String text, int start, int end) {
        if (start >= 0 && !isHarmless(text.substring(start, end))) {
            found.set(start, end);
        }
    }

    public static String hideIn(String text) {
        return replace(text, in(text), secret -> HIDDEN);
    }

    /** Replaces each run of positions. */
    public static String replace(String text, BitSet positions, UnaryOperator<String> replacement) {
        if (positions.isEmpty()) {
            return text;
        }
        var shown = new StringBuilder();
        int from = 0;
        for (int at = positions.nextSetBit(0); at >= 0; at = positions.nextSetBit(from)) {
            shown.append(text, from, at);
            from = positions.nextClearBit(at);
            shown.append(replacement.apply(text.substring(at, from)));
        }
        return shown.append(text, from, text.length()).toString();
    }
}
