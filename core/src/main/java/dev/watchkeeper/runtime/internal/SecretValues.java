package dev.watchkeeper.runtime.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.function.Function.identity;
import static java.util.function.Predicate.not;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.net.URLEncoder;
import java.nio.charset.Charset;
import java.util.Base64;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.io.JsonStringEncoder;
import tools.jackson.databind.JsonNode;

/**
 * The values of the Secrets that some work has read or written. It hides them wherever they were copied, and what
 * {@link Passwords} recognises too. Most work publishes no text, so the values are indexed only when it does.
 * Thread-safe.
 */
public final class SecretValues {
    /** A shorter value, such as a port or {@code admin}, occurs in other text by chance. */
    private static final int SHORTEST = 6;

    /** A line or a part of a value counts from this length. */
    private static final int SHORTEST_PART = 32;

    /** A longer value is recognised by its ends and its lines. */
    private static final int LONGEST_QUOTED = 1000;

    /** How a program may read a value. {@code Properties.load} takes even a file in UTF-8 for Latin-1. */
    private static final List<Charset> CHARSETS =
            List.of(UTF_8, ISO_8859_1, Charset.forName("windows-1252"), UTF_16, UTF_16LE);

    /** A parser quotes the word at which it stopped. One of letters and digits is most likely no ordinary word. */
    private static final Pattern PIECE =
            Pattern.compile("(?<![A-Za-z\\d])(?=\\d*+[A-Za-z])(?=[A-Za-z]*+\\d)[A-Za-z\\d]{8,}+");

    private static final Pattern END_OF_SETTING = Pattern.compile("[;,]|\\s#");

    private static final Pattern AFTER_BACKSLASH = Pattern.compile("(?<=\\\\)\\r?\\n");

    /** Such as Spring's <code>${NAME:default}</code>. */
    private static final Pattern DEFAULT_OF_VARIABLE = Pattern.compile("^\\$\\{[\\w.-]++:-?+(.*)}$");

    private static final ThreadLocal<@Nullable SecretValues> CURRENT = new ThreadLocal<>();

    private record Entry(String key, String value, boolean isBase64) {}

    private final String known;

    /** Whether each has been indexed. */
    @GuardedBy("this")
    private final Map<Entry, Boolean> entries = new HashMap<>(0);

    @GuardedBy("this")
    private final Map<String, Set<String>> byBeginning = new HashMap<>(0);

    @GuardedBy("this")
    private final Map<String, Set<String>> byEnd = new HashMap<>(0);

    /** Short passwords, and other values of plain letters. They are hidden only where they stand as a word. */
    @GuardedBy("this")
    private final Set<String> words = new HashSet<>(0);

    @GuardedBy("this")
    private final Set<String> pieces = new HashSet<>(0);

    /**
     * @param known what every reader sees anyway, such as the object's name. To hide a part of it would give that away.
     */
    public SecretValues(String known) {
        this.known = known;
    }

    /** Those of the work that this thread is doing; none outside such work. */
    public static SecretValues current() {
        return requireNonNullElseGet(ofThisThread(), () -> new SecretValues(""));
    }

    public static @Nullable SecretValues ofThisThread() {
        return CURRENT.get();
    }

    /** Runs some work with these as the {@link #current} ones. */
    public <V> V during(Supplier<V> work) {
        SecretValues outer = CURRENT.get();
        CURRENT.set(this);
        try {
            return work.get();
        } finally {
            CURRENT.set(outer);
        }
    }

    public synchronized void add(String key, String value, boolean isBase64) {
        entries.putIfAbsent(new Entry(key, value, isBase64), false);
    }

    public void add(JsonNode secret) {
        add("", secret.path("data"), true);
        add("", secret.path("stringData"), false);
    }

    /** The server quotes a value that is a map or a list, as it refuses that. */
    private void add(String key, JsonNode value, boolean isBase64) {
        if (value.isObject()) {
            value.forEachEntry((name, member) -> add(name, member, isBase64));
        } else if (value.isArray()) {
            value.forEach(item -> add(key, item, isBase64));
        } else if (!value.isMissingNode()) {
            add(key, value.asString(""), isBase64);
        }
    }

    public void addAll(SecretValues other) {
        other.entries().forEach(entry -> add(entry.key(), entry.value(), entry.isBase64()));
    }

    private synchronized Set<Entry> entries() {
        return Set.copyOf(entries.keySet());
    }

    @GuardedBy("this")
    private void index(Entry entry) {
        byte[] bytes = entry.isBase64() ? decoded(entry.value()) : entry.value().getBytes(UTF_8);
        String value = new String(bytes, UTF_8).strip();
        if (value.length() >= SHORTEST && !known.contains(value)) {
            indexForm(
                    entry.isBase64()
                            ? entry.value().strip()
                            : Base64.getEncoder().encodeToString(bytes));
        }
        for (String text : CHARSETS.stream()
                .map(charset -> new String(bytes, charset))
                .distinct()
                .toList()) {
            if (text.length() <= LONGEST_QUOTED || !isBinary(text)) {
                indexText(text.startsWith("\uFEFF") ? text.substring(1) : text, Passwords.isName(entry.key()));
            }
        }
    }

    /** No message quotes a keystore as text. Three in a hundred of its bytes are these control characters. */
    private static boolean isBinary(String text) {
        return text.chars().filter(each -> each >= 1 && each <= 8).count() > text.length() / 100;
    }

    @GuardedBy("this")
    private void indexText(String whole, boolean isPassword) {
        String value = whole.strip();
        index(value, isPassword);
        // A message may quote only the password in a URL or a file.
        for (String password : CredentialRules.credentialsIn(whole)) {
            indexPassword(password.strip());
        }
        for (var piece = PIECE.matcher(value); piece.find(); ) {
            pieces.add(piece.group());
        }
        for (String line : value.split("\\R", 0)) {
            if (line.strip().length() >= SHORTEST_PART) {
                indexForm(line.strip());
            }
        }
    }

    @GuardedBy("this")
    private void indexPassword(String found) {
        // What was found may go on past the password: to the end of its line, or into the next after a backslash.
        Stream<String> parts = Stream.of(
                        END_OF_SETTING.split(found, 2)[0].strip(),
                        AFTER_BACKSLASH.split(found, 2)[0],
                        DEFAULT_OF_VARIABLE.matcher(found).replaceFirst("$1"))
                .filter(not(Passwords::isHarmless));
        Stream<String> unescaped = Stream.of(Escapes.values()).map(escapes -> escapes.undo(found));
        for (String reading : Stream.of(Stream.of(found), parts, unescaped)
                .flatMap(identity())
                .distinct()
                .toList()) {
            index(reading, true);
        }
        // A login, or base64 as in a registry's login or a Secret's manifest
        String plain = new String(decoded(found), UTF_8).strip();
        if (plain.matches("[ -~]++") && !DEFAULT_OF_VARIABLE.matcher(plain).matches()) {
            if (!plain.equals(found)) {
                index(plain, false);
            }
            if (plain.indexOf(':') > 0) {
                index(plain.substring(plain.indexOf(':') + 1).strip(), true);
            }
        }
    }

    private static byte[] decoded(String base64) {
        try {
            return Base64.getDecoder().decode(base64.replace("\r", "").replace("\n", ""));
        } catch (IllegalArgumentException whichTheServerRefuses) {
            return base64.getBytes(UTF_8);
        }
    }

    /** A message has it as it is, on one line, in SQL, or in a form's query. {@link Escapes} undoes the rest. */
    @GuardedBy("this")
    private void index(String value, boolean isPassword) {
        if (known.contains(value)) {
            return;
        }
        if (value.length() < SHORTEST) {
            words.addAll(isPassword && !Passwords.isHarmless(value) ? Set.of(value) : Set.of());
            return;
        }
        if (!isPassword && value.matches("[a-z]{1,20}")) {
            words.add(value);
            return;
        }
        indexForm(value);
        if (value.length() <= LONGEST_QUOTED) {
            String inUrl = URLEncoder.encode(value, UTF_8);
            indexForm(value.replaceAll("\\p{Cc}+", " "));
            indexForm(value.replace("'", "''"));
            indexForm(value.replace(' ', '+'));
            // A message may be cut inside an escape, which then cannot be undone. These are the usual ones.
            indexForm(new String(JsonStringEncoder.getInstance().quoteAsCharArray(value)));
            indexForm(value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"));
            indexForm(inUrl);
            indexForm(inUrl.replace("+", "%20"));
        }
    }

    @GuardedBy("this")
    private void indexForm(String form) {
        if (form.length() >= SHORTEST) {
            byBeginning
                    .computeIfAbsent(form.substring(0, SHORTEST), unused -> new HashSet<>())
                    .add(form);
            byEnd.computeIfAbsent(form.substring(form.length() - SHORTEST), unused -> new HashSet<>())
                    .add(form);
        }
    }

    private synchronized BitSet secretIn(String text) {
        for (Map.Entry<Entry, Boolean> entry : entries.entrySet()) {
            if (!entry.getValue()) {
                index(entry.getKey());
                entry.setValue(true);
            }
        }
        BitSet secret = Passwords.in(text);
        if (!entries.isEmpty()) {
            secret.or(Escapes.search(text, this::valuesIn));
        }
        return secret;
    }

    private synchronized BitSet valuesIn(String text) {
        var secret = new BitSet();
        for (int at = 0; !byBeginning.isEmpty() && at + SHORTEST <= text.length(); at++) {
            String window = text.substring(at, at + SHORTEST);
            for (String value : byBeginning.getOrDefault(window, Set.of())) {
                secret.set(at, at + matching(text, at, value, 0, 1));
            }
            int end = at + SHORTEST;
            for (String value : byEnd.getOrDefault(window, Set.of())) {
                secret.set(end - matching(text, end - 1, value, value.length() - 1, -1), end);
            }
        }
        for (var piece = PIECE.matcher(text); !pieces.isEmpty() && piece.find(); ) {
            if (pieces.contains(piece.group()) && !known.contains(piece.group())) {
                secret.set(piece.start(), piece.end());
            }
        }
        for (String word : words) {
            Pattern.compile("(?<!\\w)" + Pattern.quote(word) + "(?!\\w)")
                    .matcher(text)
                    .results()
                    .forEach(found -> secret.set(found.start(), found.end()));
        }
        return secret;
    }

    /**
     * How many characters agree from two positions on, in one direction; 0 if they are too few to count. A long message
     * loses its middle, so any number counts that ends at the cut.
     */
    private static int matching(String text, int inText, String value, int inValue, int step) {
        int most = Math.min(value.length(), step > 0 ? text.length() - inText : inText + 1);
        int length = 0;
        while (length < most && text.charAt(inText + step * length) == value.charAt(inValue + step * length)) {
            length++;
        }
        boolean isCut = text.startsWith("...", step > 0 ? inText + length : inText - length - 2);
        return isCut || length >= Math.min(value.length(), SHORTEST_PART) ? length : 0;
    }

    public String hideIn(String text) {
        return hideIn(text, hidden -> {});
    }

    public String hideIn(String text, Consumer<String> onHidden) {
        if (text.isEmpty()) {
            return text;
        }
        BitSet secret = secretIn(text);
        // A text may pass here twice, and a Secret may hold the word.
        for (int at = text.indexOf(Passwords.HIDDEN); at >= 0; at = text.indexOf(Passwords.HIDDEN, at + 1)) {
            secret.set(at, at + Passwords.HIDDEN.length());
        }
        return Passwords.replace(text, secret, hidden -> {
            onHidden.accept(hidden);
            return Passwords.HIDDEN;
        });
    }

    /** For a log or a trace: the same, or a copy if a message of it or of its causes has something to hide. */
    public Throwable hideIn(Throwable failure) {
        return RedactedException.of(failure, this::hideIn);
    }
}
