package dev.watchkeeper.packaging.check.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Parses the part of CEL that validation rules commonly use. Pure. */
final class CelParser {
    private static final int MOST_TOKENS = 1000;

    private static final Pattern TOKEN = Pattern.compile(
            "\\G\\s*+([rR]?(?:'(?:\\\\.|[^'\\\\\\n])*+'|\"(?:\\\\.|[^\"\\\\\\n])*+\")|\\d+\\.\\d+|\\w+|&&|\\|\\||[=!<>]=|\\.\\?|\\S)");

    /** The binary operators, the loosest first. */
    private static final List<Set<String>> LEVELS = List.of(
            Set.of("||"),
            Set.of("&&"),
            Set.of("==", "!=", "<", "<=", ">", ">=", "in"),
            Set.of("+", "-"),
            Set.of("*", "/", "%"));

    /**
     * An expression. Two that are written alike are equal.
     *
     * @param operator as in CEL; or {@code name} for a name or a literal, {@code call}, {@code method} or {@code list}
     * @param word the name, the literal, the field or the function
     */
    record Node(String operator, String word, List<Node> operands) {
        Node(String operator, String word, Node... operands) {
            this(operator, word, List.of(operands));
        }

        Node operand(int index) {
            return operands.get(index);
        }
    }

    private final Deque<String> tokens = new ArrayDeque<>();

    private CelParser(String text) {
        TOKEN.matcher(text).results().forEach(token -> tokens.add(token.group(1)));
    }

    /** Empty if it is too long, or has syntax that is not known here. */
    static Optional<Node> parse(String text) {
        var parser = new CelParser(text);
        try {
            return parser.tokens.size() > MOST_TOKENS
                    ? Optional.empty()
                    : Optional.of(parser.conditional()).filter(unused -> parser.tokens.isEmpty());
        } catch (NoSuchElementException unknown) {
            return Optional.empty();
        }
    }

    private boolean take(String token) {
        return token.equals(tokens.peek()) && tokens.poll() != null;
    }

    private String expect(String pattern) {
        return Optional.of(tokens.remove())
                .filter(token -> token.matches(pattern))
                .orElseThrow();
    }

    private Node conditional() {
        Node condition = binary(0);
        if (!take("?")) {
            return condition;
        }
        Node then = binary(0);
        expect(":");
        return new Node("?", "", condition, then, conditional());
    }

    private Node binary(int level) {
        if (level == LEVELS.size()) {
            return unary();
        }
        Node left = binary(level + 1);
        while (!tokens.isEmpty() && LEVELS.get(level).contains(tokens.element())) {
            left = new Node(tokens.remove(), "", left, binary(level + 1));
        }
        return left;
    }

    private Node unary() {
        if (take("!")) {
            return new Node("!", "", unary());
        }
        if (take("-")) {
            return new Node("-", "", unary());
        }
        Node node = primary();
        while (true) {
            if (take(".")) {
                String name = expect("\\w+");
                node = take("(") ? new Node("method", name, until(")", node)) : new Node(".", name, node);
            } else if (take(".?")) {
                node = new Node(".?", expect("\\w+"), node);
            } else if (take("[")) {
                node = new Node("[", "", until("]", node));
            } else {
                return node;
            }
        }
    }

    private Node primary() {
        if (take("(")) {
            Node inner = conditional();
            expect("\\)");
            return inner;
        }
        if (take("[")) {
            return new Node("list", "", until("]"));
        }
        String word = expect("\\w.*|['\"].+");
        return take("(") ? new Node("call", word, until(")")) : new Node("name", word);
    }

    private List<Node> until(String end, Node... first) {
        List<Node> nodes = new ArrayList<>(List.of(first));
        while (!take(end)) {
            nodes.add(conditional());
            if (!end.equals(tokens.peek())) {
                expect(",");
            }
        }
        return nodes;
    }
}
