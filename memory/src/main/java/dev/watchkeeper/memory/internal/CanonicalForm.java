package dev.watchkeeper.memory.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** A built-in object as it reads after a round trip through the server's Go types. */
final class CanonicalForm {
    /** Maps of users' own keys. */
    private static final Set<String> FREE = Set.of(
            "labels",
            "annotations",
            "data",
            "binaryData",
            "stringData",
            "matchLabels",
            "selector",
            "nodeSelector",
            "parameters",
            "volumeAttributes",
            "fieldsV1");

    private static final Set<String> QUANTITIES =
            Set.of("requests", "limits", "hard", "used", "capacity", "allocatable", "overhead");

    /** Strings that are pointers, so that empty is not the same as nothing. */
    private static final Set<String> MAY_BE_EMPTY = Set.of("storageClassName", "apiGroup");

    /** Fields that are not pointers, so that zero is the same as nothing. */
    private static final Pattern PLAIN = Pattern.compile(
            "paused|host(Network|PID|IPC|Port)|readOnly|stdin|stdinOnce|tty|publishNotReadyAddresses|unschedulable|nodePort|minReadySeconds"
                    + "|initialDelaySeconds|(ready|updated|current|unavailable)Replicas|observedGeneration|number(Available|Unavailable)|updatedNumberScheduled|active|succeeded|failed");

    private static final Set<String> ZEROS = Set.of("0", "false");
    private static final List<String> BINARY = List.of("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei");
    private static final List<String> DECIMAL = List.of("m", "", "k", "M", "G", "T", "P", "E");

    private CanonicalForm() {}

    static void impose(MemoryKinds.Served kind, ObjectNode object) {
        if (KindRules.is(kind, "Secret") && object.remove("stringData") instanceof ObjectNode plain) {
            plain.forEachEntry((name, text) -> object.withObject("/data")
                    .put(
                            name,
                            Base64.getEncoder().encodeToString(text.asString().getBytes(UTF_8))));
        }
        if (KindRules.is(kind, "Deployment") && object.get("status") instanceof ObjectNode status) {
            status.removeIf(value -> value.isNumber() && value.asLong() == 0);
        }
        if (KindRules.isBuiltIn(kind) && !KindRules.is(kind, "CustomResourceDefinition", "ControllerRevision")) {
            tidy(object);
        }
    }

    private static void tidy(JsonNode node) {
        if (!(node instanceof ObjectNode object)) {
            node.forEach(CanonicalForm::tidy);
            return;
        }
        for (String name : List.copyOf(object.propertyNames())) {
            JsonNode value = object.get(name);
            boolean quantities = value.isObject() && QUANTITIES.contains(name);
            boolean free = FREE.contains(name);
            if (quantities) {
                value.properties()
                        .forEach(each -> each.setValue(
                                StringNode.valueOf(quantity(each.getValue().asString("")))));
            } else if (!free) {
                tidy(value);
            }
            boolean empty = value.isContainer()
                    ? value.isEmpty() && (value.isArray() || quantities || (free && !name.equals("selector")))
                    : value.isString()
                            ? value.asString().isEmpty() && !MAY_BE_EMPTY.contains(name)
                            : value.isNull()
                                    || (ZEROS.contains(value.asString())
                                            && PLAIN.matcher(name).matches());
            if (empty) {
                object.remove(name);
            }
        }
    }

    /** With the largest suffix of its sort that needs no fraction. */
    private static String quantity(String text) {
        BigDecimal amount;
        try {
            amount = Quantity.parse(text).getNumericalAmount();
        } catch (IllegalArgumentException e) {
            throw new MemoryRefusal(400, "BadRequest", "", "'" + text + "' is not a quantity");
        }
        BigInteger thousandths =
                amount.movePointRight(3).setScale(0, RoundingMode.UP).toBigInteger();
        boolean binary = text.endsWith("i")
                && amount.stripTrailingZeros().scale() <= 0
                && amount.compareTo(BigDecimal.valueOf(1024)) >= 0;
        BigInteger number = binary ? amount.toBigInteger() : thousandths;
        BigInteger base = BigInteger.valueOf(binary ? 1024 : 1000);
        List<String> suffixes = binary ? BINARY : DECIMAL;
        int suffix = 0;
        for (;
                suffix < suffixes.size() - 1
                        && number.signum() != 0
                        && number.mod(base).signum() == 0;
                suffix++) {
            number = number.divide(base);
        }
        return number.signum() == 0 ? "0" : number + suffixes.get(suffix);
    }
}
