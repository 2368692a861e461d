package dev.watchkeeper.cli.scaffold.internal;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.internal.CrdFiles;
import dev.watchkeeper.packaging.internal.Yaml;
import io.fabric8.kubernetes.api.Pluralize;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.lang.model.SourceVersion;
import tools.jackson.databind.JsonNode;

/** A resource's group and kind, checked, and the template's text under those names. */
record Names(String group, String kind, String plural) {
    private static final String LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";

    /** With the plural or a suffix, these still make valid names of CRDs, Leases, namespaces and files. */
    private static final int LONGEST_KIND = 50;

    private static final int LONGEST_GROUP = 180;
    private static final Pattern NAMES =
            Pattern.compile("com[./]example[./]widget|example\\.com|widgets|widget|\"Widget\"|Widget");

    static Names of(String typedGroup, String typedKind) {
        Names names = checked(typedGroup, typedKind);
        if (names.group.matches("(.*\\.)?(k8s|kubernetes)\\.io")) {
            throw new IllegalArgumentException(
                    "the group " + names.group + " is reserved for Kubernetes; use a domain of your own");
        }
        return names;
    }

    static Names of(JsonNode crd) {
        String kind = CrdFiles.className(crd);
        String plural = crd.at("/spec/names/plural").asString("");
        Names names = checked(crd.at("/spec/group").asString(""), kind);
        if (!plural.matches(LABEL) || !CrdServer.readableVersion(crd).matches("[a-z][a-z0-9]*")) {
            throw new IllegalArgumentException(
                    "the CRD " + CrdComparison.nameOf(crd) + " needs a plural, and a version of letters and digits");
        }
        if (!CrdComparison.nameOf(crd).equals(plural + "." + names.group)) {
            throw new IllegalArgumentException(
                    "the CRD " + CrdComparison.nameOf(crd) + " must be named " + plural + "." + names.group);
        }
        return new Names(names.group, kind, plural);
    }

    private static Names checked(String typedGroup, String typedKind) {
        String group = typedGroup.strip().toLowerCase(Locale.ROOT);
        if (group.length() > LONGEST_GROUP || !group.matches(LABEL + "(\\." + LABEL + ")+")) {
            throw new IllegalArgumentException("a group takes a domain with a dot, of up to " + LONGEST_GROUP
                    + " characters, such as example.com, not '" + typedGroup + "'");
        }
        String name = typedKind.strip();
        if (name.length() > LONGEST_KIND || !name.matches("[A-Za-z][A-Za-z0-9]*")) {
            throw new IllegalArgumentException("a kind takes a letter and then letters or digits, up to " + LONGEST_KIND
                    + " in all, such as Widget, not '" + typedKind + "'");
        }
        return new Names(
                group,
                Character.toUpperCase(name.charAt(0)) + name.substring(1),
                Pluralize.toPlural(name.toLowerCase(Locale.ROOT)));
    }

    String singular() {
        return kind.toLowerCase(Locale.ROOT);
    }

    /** The group backwards and then the kind, each part made a legal name. */
    String javaPackage() {
        List<String> parts = new ArrayList<>(
                List.of((singular() + "." + group).replace('-', '_').split("\\.")));
        Collections.reverse(parts);
        parts.replaceAll(part -> SourceVersion.isName(part) && !part.equals("java") ? part : "_" + part);
        return String.join(".", parts);
    }

    /**
     * A class named {@code Cluster} or {@code String} would hide one that the code uses. Some file systems ignore case.
     */
    String className(Collection<String> sources) {
        boolean taken = kind.equalsIgnoreCase("Manifests") || (!kind.equals("Widget") && isUsedIn(kind, sources));
        return taken ? kind + "Object" : kind;
    }

    static boolean isUsedIn(String name, Collection<String> sources) {
        Pattern use = Pattern.compile("(?<!java\\.lang\\.)\\b" + name + "\\b");
        return sources.stream()
                .map(source -> source.replaceAll("(?s)/\\*.*?\\*/|//[^\\n]*|\"[^\"\\n]*\"", ""))
                .anyMatch(code -> use.matcher(code).find());
    }

    String rename(String text, String javaPackage, String className) {
        return NAMES.matcher(text).replaceAll(name -> {
            String renamed = switch (name.group()) {
                case "com.example.widget" -> javaPackage;
                case "com/example/widget" -> javaPackage.replace('.', '/');
                case "example.com" -> group;
                case "widgets" -> plural;
                case "widget" -> singular();
                case "\"Widget\"" -> '"' + kind + '"';
                default -> isClassName(text, name.start(), name.end()) ? className : kind;
            };
            boolean isYamlValue = !renamed.startsWith("\"")
                    && text.startsWith(": ", name.start() - 2)
                    && text.startsWith("\n", name.end());
            return Matcher.quoteReplacement(
                    isYamlValue ? yamlValue(name.group().equals("Widget") ? kind : renamed) : renamed);
        });
    }

    /** YAML reads a bare {@code No} as false. */
    private static String yamlValue(String text) {
        return Yaml.isPlain(text) ? text : '"' + text + '"';
    }

    /** As opposed to the start of a longer name, a word in a title, or a command's argument. */
    private static boolean isClassName(String text, int start, int end) {
        return !text.startsWith(" operator", end)
                && !Character.isLetter(text.charAt(end))
                && !text.substring(text.lastIndexOf('\n', start) + 1).startsWith("watchkeeper add");
    }
}
