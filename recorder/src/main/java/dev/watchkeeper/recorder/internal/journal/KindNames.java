package dev.watchkeeper.recorder.internal.journal;

import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.Pluralize;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Matches what people type against a kind, without a cluster to ask. */
public final class KindNames {
    private static final Map<String, String> SHORT = Pattern.compile(" ")
            .splitAsStream(
                    "po=pod svc=service cm=configmap ns=namespace no=node ev=event ep=endpoints sa=serviceaccount pv=persistentvolume pvc=persistentvolumeclaim deploy=deployment rs=replicaset sts=statefulset ds=daemonset cj=cronjob ing=ingress hpa=horizontalpodautoscaler pdb=poddisruptionbudget netpol=networkpolicy sc=storageclass crd=customresourcedefinition")
            .map(pair -> pair.split("=", 2))
            .collect(Collectors.toUnmodifiableMap(pair -> pair[0], pair -> pair[1]));

    private KindNames() {}

    public static boolean matches(String typed, String apiVersion, String kind) {
        return matches(typed, apiVersion, kind, "");
    }

    /** {@code alias} is a further name that the server gives the kind. */
    public static boolean matches(String typed, String apiVersion, String kind, String alias) {
        String[] parts = typed.toLowerCase(Locale.ROOT).split("\\.", 2);
        String singular = kind.toLowerCase(Locale.ROOT);
        String[] groupAndVersion = apiVersion.contains("/") ? apiVersion.split("/", 2) : new String[] {"", apiVersion};
        boolean inGroup = parts.length == 1
                || parts[1].equals(groupAndVersion[0])
                || parts[1].equals(groupAndVersion[1] + "." + groupAndVersion[0]);
        return inGroup
                && (SHORT.getOrDefault(parts[0], parts[0]).equals(singular)
                        || (!alias.isEmpty() && parts[0].equals(alias))
                        || parts[0].equals(Pluralize.toPlural(singular)));
    }

    public static String groupAndKind(String apiVersion, String kind) {
        return apiVersion.substring(0, apiVersion.indexOf('/') + 1) + kind;
    }

    public static boolean isEvent(String apiVersion, String kind) {
        return kind.equals("Event") && (apiVersion.equals("v1") || apiVersion.startsWith("events.k8s.io/"));
    }

    public static boolean isSecret(Kind<?> kind) {
        return kind.apiVersion().equals("v1") && kind.name().equals("Secret");
    }
}
