def is_echo(output, context):
    return output == context["vars"]["said"]
