report-title = Relatório de correção
summary = Testes: { $total } no total; aprovados: { $passed }; reprovados: { $failed }.
summary-hidden = Testes ocultos reprovados: { $count }.
heading-base = Requisitos
heading-penalty = Penalidades
heading-bonus = Bônus
heading-links = Para saber mais
test-passed = { $name }: aprovado
test-failed = { $name }: reprovado
test-file = Arquivo: { $file }
test-score = Pontuação: { $score }
hidden-test = Este teste é oculto, por isso seus detalhes não são exibidos.
final-score = **Nota final: { $score } / 100**

label-actual = Obtido:
label-command = Comando:
label-details = Detalhes:
label-expected = Esperado:
label-expected-part = Deveria conter:
label-expected-pattern = Deveria corresponder ao padrão:
label-stderr = Saída de erro:
label-stdout = Saída:
empty-text = (nada)
clipped = { $bytes } bytes omitidos

ended-normally = O programa terminou normalmente.
output-right = A saída é a esperada.
output-wrong = A saída não é a esperada.
first-difference = A primeira diferença está na linha { $line }.
final-newline-differs = Apenas a quebra de linha final é diferente.
artifact-right = O arquivo { $path } tem o conteúdo esperado.
artifact-wrong = O arquivo { $path } não tem o conteúdo esperado.
artifact-missing = O programa não gravou um arquivo comum em { $path } nesta execução.
artifact-too-large = O arquivo { $path } tem mais de 1 MiB.
no-command = Este teste não tem comando para { $language }, por isso nada foi executado.
timeout = Tempo esgotado. { $limit }
stopped = Erro de execução: o programa foi interrompido, com código de saída { $code }. { $limit }
compilation-error = Erro de compilação: o comando terminou com código de saída { $code }.
runtime-error = Erro de execução: o programa terminou com código de saída { $code }.
runtime-signal = Erro de execução: o programa terminou com código de saída { $code } ({ $signal }).
limit-cpu = O limite de { $seconds } s de CPU foi atingido.
limit-wall = O limite de tempo de { $seconds } s foi atingido.
limit-submission = O tempo permitido para a submissão inteira acabou.
limit-memory = O limite de memória de { $megabytes } MiB foi atingido.
limit-output = O limite de saída de { $kilobytes } KiB foi ultrapassado.

missing-files = Faltam arquivos obrigatórios: { $names }.
missing-files-title = Faltam arquivos obrigatórios
missing-files-advice = { $count ->
        [one] Nenhum teste foi executado, porque este arquivo não foi enviado.
       *[other] Nenhum teste foi executado, porque estes arquivos não foram enviados.
    } Os nomes devem ser idênticos, inclusive nas pastas e nas letras maiúsculas.
command-default-name = Comando de preparação { $position }
command-failed = { $name } falhou com código de saída { $code }.
command-failed-title = Não foi possível preparar sua submissão
command-failed-advice = Nenhum teste foi executado, porque "{ $name }" falhou com código de saída { $code }.
not-graded-title = Sua submissão não foi corrigida
asset-failed = Não foi possível disponibilizar um arquivo fornecido pela atividade.
sandbox-failed = Não foi possível iniciar um ambiente isolado para o programa.
internal-error = Não foi possível concluir a correção.
assignment-at-fault = A culpa não é sua, e nenhuma nota foi registrada. Avise seu professor: a atividade precisa de um ajuste.
platform-at-fault = A culpa não é sua, e nenhuma nota foi registrada. A submissão pode ser enviada novamente.
