not-open-yet = a atividade ainda não está aberta: ela abre em { $time }
closed = a atividade foi encerrada em { $time }
attempts-used = não restam tentativas: o limite é { $most }
score-withheld = Por enquanto, só os testes visíveis são exibidos. Os testes ocultos e a nota virão depois.

grade-title = Nota
grade-tests = Testes: { $points } de { $most }
grade-item = { $name }: { $points } de { $most }
grade-item-unscored = { $name }: ainda sem nota
grade-penalty = Entrega atrasada: desconto de { $percent }%
grade-set = Definida pela equipe docente em { $score }: { $reason }
grade-changed = Alterada pela equipe docente em { $points }: { $reason }
grade-total = **Nota: { $grade } / 100**
