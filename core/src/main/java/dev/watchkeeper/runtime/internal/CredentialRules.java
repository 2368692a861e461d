package dev.watchkeeper.runtime.internal;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/**
 * Masks credentials wherever a kind keeps them: the values of environment variables, and whatever has the name or the
 * form of a credential. The same rules apply inside a text that is YAML or JSON.
 */
public final class CredentialRules {
    /** What is masked. */
    public enum Scope {
        ALL,
        ALL_BUT_VARIABLES,
        /** Only what has the name or the form of a credential, among variables and in a Secret's manifest too. */
        MARKED
    }

    private static final int DEEPEST = 4;
    private static final int LEAST_BUDGET = 32 << 10;
    private static final int MOST_GROWTH = 16;

    /** Such as env, extraEnv, envVars and environment; not envFrom, which only names where the values are. */
    private static final Pattern ENVIRONMENT = Pattern.compile(
            "(?:\\.?env|ENV|[\\w.]{0,100}(?:[a-z]Env|[_.]env))(?:s|_?[vV]ars?|_?[vV]ariables|ironment(?:_?[vV]ariables|_?[vV]ars)?)?");

    /** Variables in a text that cannot be parsed, such as a Helm template, or a manifest within a script. */
    private static final Pattern UNPARSED_ENVIRONMENT = Pattern.compile(
            "[eE]nv\\w{0,20}+(?:\\\\*+\": ?[\\[{]|:[ \\t]*+(?:[\\[{|]|(?:#[^\\n]{0,200}+)?\\r?\\n)|:\\s{1,200}+- )");

    /** A name whose value has no sure end without a parser. {@link SettingsInText} finds only its first line. */
    private static final Pattern UNPARSED_NAME = Pattern.compile(String.join(
            "|",
            // A key in braces
            "(?<=[{,] ?)[\\w.-]++(?=: )",
            // The key of a block, an anchor, an alias, an expression with a literal, a list, or a map with a value
            "(?<![\\w.-])[\\w.-]++(?=[\"']?+: *+(?:[|>&]|\\*\\w|\\{\\{[^}\"\\n]{0,200}+\"|\\r?\\n {0,200}+(?:- |value:)))",
            // The key of a value that begins or goes on in the next line
            "(?m:^)[ -]*+[\"']?+([\\w.-]++)(?=[\"']?+:(?: [^\\n]{0,2000}+|\\r?)\\n {1,200}+(?![#{}\\]<]|- |[^\\n]{0,200}?(?::\\s|=))\\S)",
            // The name in a pair with a value, before it and after it
            "(?<=(?:name|key): [\"']?)[\\w.-]++(?=[\"']?+,?+\\s++value:)",
            "(?m:^)[ -]*+value: [^\\n]{0,2000}+\\n {0,200}+(?:name|key): [\"']?+([\\w.-]++)",
            // A flag in a list
            "(?<=- [\"']?)--[\\w.-]++(?=[\"']?+\\s++- )",
            "(?<=[\"'])--[\\w.-]++(?=[\"'],)"));

    private static final LetterRuns ENV = new LetterRuns("env");

    private static final Pattern UNPARSED_SECRET = Pattern.compile("kind\\\\?\"?: ?\\\\?[\"']?Secret\\b");

    private static final Pattern VARIABLE = Pattern.compile("(?m)^[ \\t]*+(?:export )?[\\w.]++=([^\\r\\n]++)");

    /** Maps whose keys are people's own, where env is most often the name of a stage. */
    private static final Set<String> LABELS =
            Set.of("labels", "matchLabels", "selector", "nodeSelector", "managedFields");

    private final Masks masks;
    private final Scope scope;

    /** How many texts this is inside. */
    private final int depth;

    /** What the outermost text, and all texts inside it, may still grow to by their aliases. */
    private final AtomicLong budget;

    public CredentialRules(Masks masks, Scope scope) {
        this(masks, scope, 0, new AtomicLong());
    }

    private CredentialRules(Masks masks, Scope scope, int depth, AtomicLong budget) {
        this.masks = masks;
        this.scope = scope;
        this.depth = depth;
        this.budget = budget;
    }

    /** The credentials in a file of any format, and those in each of them: a login may be a URL, or another file. */
    static Set<String> credentialsIn(String file) {
        Set<String> found = new HashSet<>();
        List<String> texts = List.of(file);
        for (int depth = 0; depth < DEEPEST; depth++) {
            List<String> inner = new ArrayList<>();
            var noting = new Masks(value -> {
                if (found.add(value.asString())) {
                    inner.add(value.asString());
                }
                return value.asString();
            });
            texts.forEach(new CredentialRules(noting, Scope.MARKED)::search);
            texts = inner;
        }
        return found;
    }

    private void search(String text) {
        if (isWorthParsing(text)) {
            var unused = inside(text, CredentialRules::apply, UnaryOperator.identity());
        }
        // This finds those in comments, and in a file of another format that happens to parse as YAML.
        var unused = byForm(text);
    }

    /** In place. */
    public void apply(JsonNode node) {
        if (node instanceof ArrayNode list) {
            for (int i = list.size() - 1; i >= 0; i--) {
                list.set(i, element(list.get(i), list.path(i - 1).asString("")));
            }
        } else if (node instanceof ObjectNode object) {
            if (scope != Scope.MARKED && object.path("kind").asString("").equals("Secret")) {
                Stream.of("data", "stringData")
                        .filter(object::has)
                        .forEach(field -> object.set(field, masks.of(object.get(field))));
            }
            // As in Helm's parameters, and in the headers of a probe.
            boolean isPair = object.has("value")
                    && Stream.of("name", "key")
                            .anyMatch(
                                    field -> Passwords.isName(object.path(field).asString("")));
            for (Map.Entry<String, JsonNode> member : object.properties()) {
                member.setValue(
                        isPair && member.getKey().equals("value")
                                ? credential(member.getValue())
                                : member(member.getKey(), member.getValue()));
            }
        }
    }

    private JsonNode member(String name, JsonNode value) {
        if (LABELS.contains(name)) {
            return value;
        }
        if (scope != Scope.MARKED
                && (name.contains("nv") || name.contains("NV"))
                && ENVIRONMENT.matcher(name).matches()) {
            return scope == Scope.ALL ? environment(value) : value;
        }
        return Passwords.isName(name) ? credential(value) : any(value);
    }

    /** An argument may be the value of the flag before it, and a flag's own value may have spaces. */
    private JsonNode element(JsonNode value, String before) {
        if (before.startsWith("-")
                && !before.contains("=")
                && value.isValueNode()
                && !value.asString("").startsWith("--")
                && Passwords.isName(before)) {
            return credential(value);
        }
        String[] flag = value.asString("").split("=", 2);
        return flag.length == 2 && flag[0].matches("-[\\w.-]++") && Passwords.isName(flag[0] + "=")
                ? StringNode.valueOf(
                        flag[0] + "=" + credential(StringNode.valueOf(flag[1])).asString())
                : any(value);
    }

    /** A map under such a name may only say where the credential is, as a volume's {@code secret} does. */
    private JsonNode credential(JsonNode value) {
        if (value.isArray()) {
            Masks.editMembers(value, this::credential);
        } else if (value instanceof ObjectNode object) {
            object.properties()
                    .forEach(member -> member.setValue(
                            member.getKey().equals("value")
                                    ? credential(member.getValue())
                                    : member(member.getKey(), member.getValue())));
        } else if (!Passwords.isHarmless(value.asString(""))) {
            return masks.of(value);
        }
        return value;
    }

    private JsonNode any(JsonNode value) {
        if (!value.isString()) {
            apply(value);
            return value;
        }
        String text = value.asString();
        if (!isWorthParsing(text)) {
            return StringNode.valueOf(byForm(text));
        }
        return inside(text, CredentialRules::apply, this::byForm)
                .orElseGet(() -> scope != Scope.MARKED && (depth >= DEEPEST || hasUnparsedSecrets(text))
                        ? masks.of(value)
                        : StringNode.valueOf(byForm(text)));
    }

    /** JSON may escape the slashes of a URL. */
    private static boolean isWorthParsing(String text) {
        return text.indexOf(':') >= 0 && (Passwords.mayHaveName(text) || ENV.anyIn(text) || text.contains("\\/"));
    }

    /** Whether a text that could not be parsed has a value that no form would find. */
    private boolean hasUnparsedSecrets(String text) {
        return (scope == Scope.ALL && UNPARSED_ENVIRONMENT.matcher(text).find())
                || (text.matches("(?s).*[dD]ata\\W{0,2}:.*")
                        && UNPARSED_SECRET.matcher(text).find())
                || (isDocument(text)
                        && UNPARSED_NAME
                                .matcher(text)
                                .results()
                                .anyMatch(name -> Passwords.isName(requireNonNullElse(
                                        name.group(1), requireNonNullElse(name.group(2), name.group())))));
    }

    private static boolean isDocument(String text) {
        return text.indexOf('\n') >= 0 || text.matches("(?s)\\s*+[\\[{].*");
    }

    private Optional<JsonNode> inside(
            String text, BiConsumer<CredentialRules, JsonNode> edit, UnaryOperator<String> between) {
        if (!isDocument(text) || depth >= DEEPEST) {
            return Optional.empty();
        }
        AtomicLong left = depth > 0 ? budget : new AtomicLong(LEAST_BUDGET + (long) MOST_GROWTH * text.length());
        var deeper = new CredentialRules(masks, scope, depth + 1, left);
        return EmbeddedYaml.edit(text, left, tree -> edit.accept(deeper, tree), between)
                .or(() -> left.get() < 0 && scope != Scope.MARKED ? Optional.of(masks.of(text)) : Optional.empty())
                .map(StringNode::valueOf);
    }

    private String byForm(String text) {
        return masks.within(text, SettingsInText.passwordsIn(text));
    }

    /** A list or a map of variables, or either as a text. A single word is the name of a stage. */
    private JsonNode environment(JsonNode value) {
        if (value.isContainer()) {
            Masks.editMembers(value, variable -> variable(variable, value.isArray()));
            return value;
        }
        if (!value.isString()) {
            return value;
        }
        String text = value.asString();
        var values = new BitSet();
        VARIABLE.matcher(text).results().forEach(variable -> values.set(variable.start(1), variable.end(1)));
        BiConsumer<CredentialRules, JsonNode> asVariables = (deeper, tree) -> {
            var unused = deeper.environment(tree);
        };
        return inside(text, asVariables, this::byForm)
                .orElseGet(() -> values.isEmpty() && text.contains(": ")
                        ? masks.of(value)
                        : StringNode.valueOf(byForm(masks.within(text, values))));
    }

    /** A variable is an object with a value, a text such as NAME=value in a list, or a member of a map. */
    private JsonNode variable(JsonNode variable, boolean inList) {
        if (variable instanceof ObjectNode object) {
            for (Map.Entry<String, JsonNode> member : object.properties()) {
                JsonNode value = member.getValue();
                boolean isReference =
                        value.isContainer() && member.getKey().matches("(?i).*(from|refs?)|secret|configMap");
                boolean isName = value.isValueNode() && Set.of("name", "key").contains(member.getKey());
                member.setValue(
                        isReference || isName
                                ? any(value)
                                : value.isContainer() ? environment(value) : masks.of(value));
            }
            return object;
        }
        if (!inList || variable.isArray()) {
            return variable.isArray() ? environment(variable) : masks.of(variable);
        }
        String[] parts = variable.asString("").split("=", 2);
        return parts.length < 2 ? any(variable) : StringNode.valueOf(parts[0] + "=" + masks.of(parts[1]));
    }
}
