package gradefleet;

import static gradefleet.RunJunit.TIMEOUT;
import static gradefleet.RunJunit.caseMs;
import static gradefleet.RunJunit.field;
import static gradefleet.RunJunit.hasTimeouts;
import static gradefleet.RunJunit.send;
import static gradefleet.RunJunit.settled;
import static gradefleet.RunJunit.startClock;
import static gradefleet.RunJunit.stepMs;
import static org.junit.platform.commons.support.AnnotationSupport.findAnnotation;

import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/**
 * Times each method on the sandbox's clock, in place of JUnit's timeouts, which use the real
 * one. It also skips the cases that an earlier start has settled but that RunJunit cannot filter
 * out, because JUnit creates them only while it runs.
 */
public final class JunitClock implements InvocationInterceptor {
    public JunitClock() {}

    @Override
    public <T> T interceptTestClassConstructor(
            Invocation<T> call,
            ReflectiveInvocationContext<Constructor<T>> constructor,
            ExtensionContext context)
            throws Throwable {
        return timed(call, caseMs);
    }

    @Override
    public void interceptBeforeAllMethod(
            Invocation<Void> call, ReflectiveInvocationContext<Method> method,
            ExtensionContext context) throws Throwable {
        runForClass(call, context, limitOf(method, context, "beforeall", "lifecycle"));
    }

    @Override
    public void interceptBeforeEachMethod(
            Invocation<Void> call, ReflectiveInvocationContext<Method> method,
            ExtensionContext context) throws Throwable {
        run(call, context, limitOf(method, context, "beforeeach", "lifecycle"));
    }

    @Override
    public void interceptTestMethod(
            Invocation<Void> call, ReflectiveInvocationContext<Method> method,
            ExtensionContext context) throws Throwable {
        run(call, context, limitOf(method, context, "test", "testable"));
    }

    @Override
    public void interceptTestTemplateMethod(
            Invocation<Void> call, ReflectiveInvocationContext<Method> method,
            ExtensionContext context) throws Throwable {
        run(call, context, limitOf(method, context, "testtemplate", "testable"));
    }

    @Override
    public <T> T interceptTestFactoryMethod(
            Invocation<T> call, ReflectiveInvocationContext<Method> method,
            ExtensionContext context) throws Throwable {
        return timed(call, limitOf(method, context, "testfactory", "testable"));
    }

    @Override
    public void interceptDynamicTest(
            Invocation<Void> call, DynamicTestInvocationContext test, ExtensionContext context)
            throws Throwable {
        run(call, context, caseMs);
    }

    @Override
    public void interceptAfterEachMethod(
            Invocation<Void> call, ReflectiveInvocationContext<Method> method,
            ExtensionContext context) throws Throwable {
        run(call, context, limitOf(method, context, "aftereach", "lifecycle"));
    }

    @Override
    public void interceptAfterAllMethod(
            Invocation<Void> call, ReflectiveInvocationContext<Method> method,
            ExtensionContext context) throws Throwable {
        runForClass(call, context, limitOf(method, context, "afterall", "lifecycle"));
    }

    private static void run(Invocation<Void> call, ExtensionContext context, long limit)
            throws Throwable {
        if (settled.contains(context.getUniqueId())) {
            call.skip();
        } else {
            timed(call, limit);
        }
    }

    private static void runForClass(Invocation<Void> call, ExtensionContext context, long limit)
            throws Throwable {
        send("hook", field("id", context.getUniqueId()));
        timed(call, limit);
        send("leave", field("id", context.getUniqueId()));
    }

    private static <T> T timed(Invocation<T> call, long limit) throws Throwable {
        startClock(limit);
        try {
            return call.proceed();
        } finally {
            startClock(stepMs);
        }
    }

    /**
     * Returns a method's time limit in milliseconds. It looks where JUnit does: at the method, at
     * a case's classes, and then in the settings.
     */
    private static long limitOf(
            ReflectiveInvocationContext<Method> method, ExtensionContext context,
            String kind, String family) {
        if (!hasTimeouts) {
            return caseMs;
        }
        Optional<Timeout> stated = findAnnotation(method.getExecutable(), Timeout.class);
        ExtensionContext outer = family.equals("testable") ? context : null;
        for (; outer != null && !stated.isPresent(); outer = outer.getParent().orElse(null)) {
            stated = findAnnotation(outer.getElement().orElse(null), Timeout.class);
        }
        if (stated.isPresent()) {
            return Math.max(1, stated.get().unit().toMillis(stated.get().value()));
        }
        String[] keys = {kind + ".method.default", family + ".method.default", "default"};
        for (String key : keys) {
            long limit = milliseconds(context.getConfigurationParameter(TIMEOUT + key).orElse(""));
            // The assignment's own time for a case outranks the most general setting.
            if (limit > 0 && (caseMs == stepMs || !key.equals("default"))) {
                return limit;
            }
        }
        return caseMs;
    }

    /** Reads a setting such as "500 ms", and returns 0 for anything else. */
    private static long milliseconds(String setting) {
        if (setting.isEmpty()) {
            return 0;
        }
        Matcher parts = Pattern.compile("(\\d{1,12}) ?(\\S*)").matcher(setting.trim());
        List<String> units = Arrays.asList("ns", "\u03bcs", "ms", "s", "", "m", "h", "d");
        double[] sizes = {1e-6, 1e-3, 1, 1e3, 1e3, 6e4, 3.6e6, 8.64e7};
        int unit = parts.matches() ? units.indexOf(parts.group(2).toLowerCase(Locale.ROOT)) : -1;
        return unit < 0 ? 0 : (long) Math.ceil(Long.parseLong(parts.group(1)) * sizes[unit]);
    }
}
