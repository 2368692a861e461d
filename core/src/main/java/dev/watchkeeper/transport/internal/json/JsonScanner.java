package dev.watchkeeper.transport.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over a stream of JSON that finds where values begin and end, and copies or skips them as bytes. It checks
 * only what it needs to keep its place: whoever parses a value checks the rest. It never recurses, and never reads
 * ahead of the value that it was asked for, so a watch's last event does not wait for the next.
 */
public final class JsonScanner {

    /** The API server accepts 10,000. */
    public static final int MAX_DEPTH = 50_000;

    private final InputStream in;
    private byte[] buffer;
    private final Bytes name = new Bytes(64);
    private int position;
    private int limit;

    public JsonScanner(InputStream in) {
        this(in, 16 << 10);
    }

    public JsonScanner(InputStream in, int bufferSize) {
        this.in = in;
        this.buffer = new byte[bufferSize];
    }

    public JsonScanner(byte[] json) {
        this.in = InputStream.nullInputStream();
        this.buffer = json;
        this.limit = json.length;
    }

    /** Turns a scanner of an array to a part of another. */
    JsonScanner over(byte[] json, int from, int to) {
        buffer = json;
        position = from;
        limit = to;
        return this;
    }

    /** Skips white space, and says whether the stream has ended. */
    public boolean atEnd() throws IOException {
        while (position < limit || fill()) {
            if (!isSpace(buffer[position])) {
                return false;
            }
            position++;
        }
        return true;
    }

    /** Consumes the opening brace, and says whether a member follows; if so, its name has been read. */
    public boolean firstMember() throws IOException {
        if (peek() == 'n') {
            skipValue();
            return false;
        }
        expect('{');
        return !consume('}') && readName();
    }

    /** After a member's value: says whether another member follows; if so, its name has been read. */
    public boolean nextMember() throws IOException {
        return more('}') && readName();
    }

    /** Consumes the opening bracket, and says whether an element follows. Null counts as an empty array. */
    public boolean firstElement() throws IOException {
        if (peek() == 'n') {
            skipValue();
            return false;
        }
        expect('[');
        return !consume(']');
    }

    public boolean nextElement() throws IOException {
        return more(']');
    }

    /** Whether the current member has this name, which needs no escapes. */
    public boolean nameIs(String ascii) {
        if (name.length() != ascii.length() + 2) {
            return false;
        }
        for (int i = 0; i < ascii.length(); i++) {
            if (name.array()[i + 1] != ascii.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    /** The position of the current member's name in a list, or -1. */
    public int nameAmong(List<String> names) {
        for (int i = 0; i < names.size(); i++) {
            if (nameIs(names.get(i))) {
                return i;
            }
        }
        return -1;
    }

    /** Appends the current member's name and colon to an object under construction, after a comma if one is due. */
    public void copyName(Bytes object) throws IOException {
        if (object.array()[object.length() - 1] != '{') {
            object.add(',');
        }
        object.add(name.array(), 0, name.length());
        object.add(':');
    }

    /** The current member's name; ask before reading its value. */
    public String name() throws IOException {
        return text();
    }

    /** Reads a string, a number or a boolean as text, and null as empty. */
    public String readString() throws IOException {
        readRaw();
        return text();
    }

    /** Reads any value as it stands, into a buffer that the next read reuses. */
    public Bytes readRaw() throws IOException {
        name.clear();
        scanValue(name);
        return name;
    }

    private String text() throws IOException {
        byte[] bytes = name.array();
        if (bytes[0] == '{' || bytes[0] == '[') {
            throw malformed("a string");
        }
        if (bytes[0] != '"') {
            return bytes[0] == 'n' ? "" : new String(bytes, 0, name.length(), UTF_8);
        }
        String text = new String(bytes, 1, name.length() - 2, UTF_8);
        return text.indexOf('\\') < 0 ? text : Json.tree(name.copy()).asString();
    }

    public void copyValue(Bytes target) throws IOException {
        scanValue(target);
    }

    public void skipValue() throws IOException {
        scanValue(null);
    }

    private void scanValue(@Nullable Bytes target) throws IOException {
        int first = peek();
        if (first == '{' || first == '[' || first == '"') {
            scanEnclosed(target);
        } else {
            scanLiteral(target);
        }
    }

    /** The hot loop: nearly every byte of every object passes through here once. */
    private void scanEnclosed(@Nullable Bytes target) throws IOException {
        byte[] bytes = buffer;
        int depth = 0;
        boolean inString = false;
        int overshoot = 0;
        for (long total = 0; total <= Bytes.MAX_LENGTH; ) {
            int end = limit;
            int i = position + overshoot;
            boolean done = false;
            while (i < end && !done) {
                if (inString) {
                    i = endOfText(bytes, i, end);
                    if (i == end) {
                        break;
                    }
                    if (bytes[i++] == '\\') {
                        i++;
                    } else {
                        inString = false;
                        done = depth == 0;
                    }
                } else {
                    byte b = bytes[i++];
                    if (b == '"') {
                        inString = true;
                    } else if (b == '{' || b == '[') {
                        if (++depth > MAX_DEPTH) {
                            throw new IOException(
                                    "an object is nested deeper than the limit of " + MAX_DEPTH + " levels");
                        }
                    } else if (b == '}' || b == ']') {
                        done = --depth == 0;
                    }
                }
            }
            // An escape at the end of the buffer takes the first byte of the next.
            overshoot = Math.max(0, i - end);
            total += advance(i - overshoot, target);
            if (done) {
                return;
            }
            if (!fill()) {
                throw truncated();
            }
        }
        throw Bytes.tooLarge();
    }

    private static int endOfText(byte[] bytes, int from, int end) {
        int i = from;
        while (i < end && bytes[i] != '"' && bytes[i] != '\\') {
            i++;
        }
        return i;
    }

    private void scanLiteral(@Nullable Bytes target) throws IOException {
        long total = 0;
        do {
            int i = position;
            while (i < limit && isLiteral(buffer[i])) {
                i++;
            }
            total += advance(i, target);
            if (total > Bytes.MAX_LENGTH) {
                throw Bytes.tooLarge();
            }
        } while (position == limit && fill());
        if (total == 0) {
            throw malformed("a value");
        }
    }

    private int advance(int to, @Nullable Bytes target) throws IOException {
        int count = to - position;
        if (target != null) {
            target.add(buffer, position, count);
        }
        position = to;
        return count;
    }

    private boolean readName() throws IOException {
        if (peek() != '"') {
            throw malformed("a name");
        }
        name.clear();
        scanEnclosed(name);
        expect(':');
        return true;
    }

    private boolean more(char closing) throws IOException {
        if (consume(closing)) {
            return false;
        }
        expect(',');
        return true;
    }

    private void expect(char wanted) throws IOException {
        if (!consume(wanted)) {
            throw malformed("'" + wanted + "'");
        }
    }

    private boolean consume(char wanted) throws IOException {
        if (peek() != wanted) {
            return false;
        }
        position++;
        return true;
    }

    int peek() throws IOException {
        if (atEnd()) {
            throw truncated();
        }
        return buffer[position];
    }

    private boolean fill() throws IOException {
        position = 0;
        limit = Math.max(0, in.read(buffer));
        return limit > 0;
    }

    private static boolean isSpace(byte b) {
        return b == ' ' || b == '\n' || b == '\r' || b == '\t';
    }

    private static boolean isLiteral(byte b) {
        return (b >= '0' && b <= '9') || (b >= 'a' && b <= 'z') || b == '-' || b == '+' || b == '.' || b == 'E';
    }

    private static IOException truncated() {
        return new EOFException("the answer ends in the middle of its JSON");
    }

    private static IOException malformed(String expected) {
        return new IOException("the answer is not the JSON expected: " + expected + " is missing");
    }
}
