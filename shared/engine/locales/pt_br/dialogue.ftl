label-terminal = O terminal:
label-exchange = A conversa, com > antes das linhas do programa e < antes das do verificador:
deadlock = Tempo esgotado. O programa e o verificador ficaram esperando um pelo outro. Descarregue (flush) a saída após cada linha.
dialogue-right = A conversa ocorreu como esperado.
dialogue-waits = O programa deveria ter impresso { $expected } em seguida, mas parou e ficou esperando, provavelmente por uma entrada.
dialogue-ended = O programa deveria ter impresso { $expected } em seguida, mas terminou.
dialogue-unread = O programa terminou antes que { $typed } pudesse ser digitado.
dialogue-goes-on = O programa deveria ter terminado, mas continuou esperando, provavelmente por mais entrada.
